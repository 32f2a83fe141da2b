// One explanation of the payload, with what the page looks up in it.
class View {
  constructor(data) {
    Object.assign(this, data);
    this.numberOf = new Map(this.terms.map((term, number) => [term, number]));
    this.documentOf = new Map(this.documents.map(doc => [doc.id, doc]));
    this.liftsOf = new Map(this.documents.map(doc => [doc.id, new Map(doc.lifts)]));
    this.strongestLift = this.documents.reduce((most, doc) => Math.max(most, Math.abs(doc.lifts[0]?.[1] ?? 0)), 0);
    this.texts = [this.query, ...this.documents.flatMap(doc => doc.texts.map(([, pieces]) => pieces))];
    this.termOfForm = new Map(this.words.map((word, term) => [word.toLowerCase(), term]));
    for (const [, word, , term] of this.texts.flat()) {
      if (word && !this.termOfForm.has(word.toLowerCase())) this.termOfForm.set(word.toLowerCase(), term);
    }
  }

  // An analyzer may tell "US" from "us", so the exact form comes first. A finding's link names the term itself.
  termOfWord(word) {
    const term = this.words.indexOf(word);
    return term < 0 ? this.termOfForm.get(word.toLowerCase()) ?? this.numberOf.get(word) : term;
  }

  // Text without spaces, or a phrase, is several terms.
  termsOfTyped(written) {
    if (this.termOfWord(written) !== undefined) return [this.termOfWord(written)];
    const typed = written.toLowerCase();
    for (const pieces of this.texts) {
      for (let start = 0; start < pieces.length; start++) {
        let text = "";
        for (let end = start; end < pieces.length && pieces[end][1] !== undefined && typed.startsWith(text); end++) {
          text += pieces[end][1].toLowerCase();
          if (text === typed) return [...new Set(pieces.slice(start, end + 1).map(piece => piece[3]))];
          text += pieces[end][2].toLowerCase();
        }
      }
    }
    return this.unit === "sentence" ? this.words.flatMap((word, term) => word.toLowerCase().includes(typed) ? [term] : []) : [];
  }

  documentsWith(term) {
    return this.documents.filter(doc => doc.texts.some(([, pieces]) => pieces.some(piece => piece[3] === term)));
  }

  // Each cell is [term's number, value, margin]. Nothing if this pair was not explained on its own.
  storedPair(first, second) {
    const pair = this.pairs.findLast(each => [first, second].includes(each.first) && [first, second].includes(each.second));
    const sign = pair?.first === first ? 1 : -1;
    const known = pair?.cells.filter(([term]) => this.numberOf.has(term));
    return known?.map(([term, value, margin]) => [this.numberOf.get(term), sign * value, margin]);
  }

  // Shapley values are linear, so those of the gap between two positions are one document's lifts less the other's.
  gap(first, second) {
    const difference = new Map(this.liftsOf.get(first));
    for (const [term, lift] of this.liftsOf.get(second)) difference.set(term, (difference.get(term) ?? 0) - lift);
    return [...difference];
  }

  bars(cells) {
    const SHOWN_BARS = 12;
    const rows = cells.filter(cell => cell[1]).map(([term, value, margin]) => ({term, value, margin, word: this.words[term]}));
    return rows.sort((a, b) => Math.abs(b.value) - Math.abs(a.value)).slice(0, SHOWN_BARS);
  }
}
