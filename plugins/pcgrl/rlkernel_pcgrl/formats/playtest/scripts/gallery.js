// Every level at once, to be marked or chosen.

const CARD_PIXELS_PER_CELL = 10;

class Gallery {
  constructor(dialog, records, atlas, onChoose) {
    Object.assign(this, { dialog, records, atlas, onChoose, cards: [] });
    records.addEventListener("change", () => this.show());
  }

  open(number) {
    if (!this.cards.length) this.build();
    this.dialog.showModal();
    this.show();
    this.cards[number].choose.focus();
  }

  build() {
    const list = this.dialog.querySelector("ol");
    const { levels } = this.records.game;
    const widest = Math.max(...levels.map(({ width }) => width));
    list.style.setProperty("--wanted", `${widest * CARD_PIXELS_PER_CELL}px`);
    // A page may have hundreds of levels, so only those near the view have any pixels.
    const observer = new IntersectionObserver(
      (entries) => entries.forEach((entry) => this.draw(entry)),
      { root: list, rootMargin: "100%" },
    );
    this.cards = levels.map((level, number) => {
      const card = list.appendChild(copyOf("card-template"));
      const [choose, canvas, label] = card.querySelectorAll("button, canvas, span");
      const marks = new MarkControls(this.records, number);
      card.append(marks.element);
      choose.addEventListener("click", () => {
        this.dialog.close();
        this.onChoose(number);
      });
      canvas.dataset.number = number;
      canvas.style.aspectRatio = extent(level).join("/");
      observer.observe(canvas);
      return { choose, label, marks };
    });
  }

  async draw({ target: canvas, isIntersecting }) {
    if (!isIntersecting) return Object.assign(canvas, { width: 1, height: 1 });
    const rules = rulesOf(this.records.game, Number(canvas.dataset.number));
    await loadArt(rules.level);
    new Board(canvas, this.atlas, rules.game).drawThumbnail(rules);
  }

  show() {
    if (!this.dialog.open) return;
    this.cards.forEach(({ label, marks }, number) => {
      const { won, moves } = this.records.all[number];
      label.textContent = `Level ${number + 1}${won ? ` ✓ ${moves}` : ""}`;
      marks.show();
    });
  }
}
