// What a playtester did with each level, kept in the browser and saved as JSON Lines.

const SAVED_FIELDS = ["liked", "gave_up", "note", "won", "moves", "tries", "seconds"];

/** A record has any of the saved fields, and the moves of its attempt. It fires "change". */
class Records extends EventTarget {
  constructor(game) {
    super();
    Object.assign(this, { game, isKept: true, isSaved: true });
    this.all = game.levels.map((_, number) => this.read(number) ?? {});
    // Each level has an entry of its own, so two tabs of one page add to each other's marks.
    addEventListener("storage", ({ key }) => {
      const number = this.all.findIndex((_, each) => this.key(each) === key);
      if (number < 0) return;
      this.all[number] = this.read(number) ?? {};
      this.dispatchEvent(new Event("change"));
    });
  }

  key(name) {
    return `playtest/${this.game.fingerprint}/${name}`;
  }

  read(name) {
    return this.withStorage((storage) => JSON.parse(storage.getItem(this.key(name))));
  }

  write(name, value) {
    this.withStorage((storage) => storage.setItem(this.key(name), JSON.stringify(value)));
  }

  /** A browser may refuse its storage, or have none left. Records then last until the page closes. */
  withStorage(use) {
    try {
      return use(localStorage);
    } catch {
      this.isKept = false;
      return null;
    }
  }

  /** Change some fields of a level's record. One that is undefined is removed. */
  update(number, fields) {
    this.write(number, Object.assign(this.all[number], fields));
    this.isSaved = false;
    this.dispatchEvent(new Event("change"));
  }

  count(holds) {
    return this.all.filter(holds).length;
  }

  /** A line for each level that was marked, noted or played: its usual row, and its record. */
  lines() {
    return this.game.levels.flatMap((level, number) => {
      const record = this.all[number];
      if (!hasAnythingToSave(record)) return [];
      const map = Array.from({ length: level.height }, (_, y) =>
        Array.from({ length: level.width }, (_, x) => unpack(level.tiles, cellAt(level, x, y))),
      );
      const saved = Object.fromEntries(SAVED_FIELDS.map((field) => [field, record[field]]));
      return [`${JSON.stringify({ map, ...level.row, ...saved })}\n`];
    });
  }

  save() {
    const href = URL.createObjectURL(new Blob(this.lines(), { type: "application/jsonl" }));
    Object.assign(document.createElement("a"), { href, download: "marks.jsonl" }).click();
    this.isSaved = true;
  }
}

const hasAnythingToSave = (record) => SAVED_FIELDS.some((field) => record[field] !== undefined);
const isMarked = (record) => record.liked !== undefined || record.gave_up;
