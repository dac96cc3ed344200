// The controls that mark a level. The board has one set, and so has each card of the gallery.

const element = (id) => document.getElementById(id);
const copyOf = (template) => element(template).content.firstElementChild.cloneNode(true);

/** The field that each button sets, and its value. Pressing it again takes the mark back. */
const MARKS = { like: ["liked", true], dislike: ["liked", false], "give-up": ["gave_up", true] };

class MarkControls {
  constructor(records, number) {
    Object.assign(this, { records, number, element: copyOf("marks-template") });
    for (const [name, [field, value]] of Object.entries(MARKS)) {
      this.control(name).addEventListener("click", () => {
        const isSet = records.all[this.number][field] === value;
        records.update(this.number, { [field]: isSet ? undefined : value });
      });
    }
    const note = this.control("note");
    note.addEventListener("input", () => records.update(this.number, { note: note.value || undefined }));
    note.addEventListener("keydown", ({ key, isComposing }) => {
      if (!isComposing && ["Enter", "Escape"].includes(key)) note.blur();
    });
  }

  control(name) {
    return this.element.querySelector(`[name=${name}]`);
  }

  show() {
    const record = this.records.all[this.number];
    for (const [name, [field, value]] of Object.entries(MARKS)) {
      this.control(name).ariaPressed = record[field] === value;
    }
    const [note, text] = [this.control("note"), record.note ?? ""];
    if (note.value !== text) note.value = text;
  }
}
