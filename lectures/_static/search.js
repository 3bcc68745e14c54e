/* Search by section, best match first. jaxprimer.book.site.search writes SECTIONS.

   Sphinx's own search lists whole pages, and fetches each one for its excerpt, which a browser
   forbids on disk. We keep its form and its stemmer, and rank with MiniSearch (BM25).

   `gist` in site.js first cuts a traceback down to the start of its last message. A section is
   then ranked by its text, and by the best of its names: its heading, each `% search:` phrase,
   each error that its cells raise, and each Troubleshooting row that links to it.

   To update minisearch.min.js, minify the package's dist/umd/index.js with `terser -c -m`, and
   keep the header that gives its version and licence. */
"use strict";

(() => {
  const SHOWN = 20;
  const EXCERPT = 30; // words
  const NAME_WEIGHT = 2; // of a section's best name, against its text
  const CODE_WEIGHT = 2.5; // of a word such as KeyReuseError or in_axes, against a plain one

  // A lecture's opening is the place to start on its subject, whereas its summary mentions everything.
  const standing = ({ page, title }) =>
    title === page ? 1.3 : /^(Summary|Exercises|Further reading)$/.test(title) ? 0.5 : 1;

  // Not Sphinx's list, which has "if" and "not". Nor are "while" and "where" idle words here.
  const STOP = new Set(
    `a about am an and any are as at be been being but by can could did do does doing for from get
    gets getting got had has have how i in into is it its me my of on or our please should so some
    than that the their them then there these they this those to was we were what when which why
    will with would you your`.split(/\s+/),
  );

  const stemmer = new Stemmer();
  const stems = new Map();
  function stem(word) {
    if (!stems.has(word)) {
      const plain = word.toLowerCase()
        .replace(/(?<=..)is(?=(e[drs]?|ers|ing|ations?)$)/, "iz") // either spelling
        .replace(/^(slow|fast)(er|est|ly|ness)$/, "$1");
      stems.set(word, STOP.has(plain) ? "" : stemmer.stemWord(plain));
    }
    return stems.get(word);
  }

  const words = (text) =>
    text.replace(/\b(can|won)['’]t\b|n['’]t\b|\bcannot\b|\b(do|does|is)nt\b/gi, " not")
      .match(/[\p{L}_][\p{L}\p{N}_]+|\b(32|64)\b/gu) ?? [];

  /* The words within block_until_ready or ConcretizationTypeError. */
  const parts = (word) => word.split(/_+|(?<=[a-z]{3})(?=[A-Z][a-z]{2})/);
  const terms = (text) => words(text).flatMap((word) => [...new Set([word, ...parts(word)])].map(stem)).filter(Boolean);

  function indexOf(texts, bm25) {
    const index = new MiniSearch({
      fields: ["text"],
      tokenize: terms,
      processTerm: (term) => term,
      searchOptions: { tokenize: (query) => query.split(" "), bm25 },
    });
    index.addAll(texts.map((text, id) => ({ id, text })));
    return index;
  }

  /* What a section is called. Each name is ranked alone, so that words which occur together in one
     count for more than words scattered over several. */
  const names = SECTIONS.flatMap((section) => [
    ...[section.title, ...section.aliases, ...section.errors.map(gist)].map((text) => ({ section, text })),
    ...section.rows.map(([text, cure]) => ({ section, text, cure })),
  ]);
  const byName = indexOf(names.map((name) => name.text), { k: 0.8, b: 0.7, d: 0 });
  const byText = indexOf(
    SECTIONS.map((s) => [s.title, ...s.aliases, ...s.rows.flat(), s.text].join(" ")),
    { k: 1.2, b: 0.6, d: 0 },
  );
  const known = new Set(stems.values());

  /* The weight of each term of a query. The start of a long message says the most. */
  function weigh(query) {
    const weights = new Map();
    for (const word of words(gist(query))) {
      const special = /[a-z][A-Z]\w*Error$|[^_]_[^_]/.test(word) ? CODE_WEIGHT : 1; // not a mere TypeError
      const whole = known.has(stem(word));
      for (const term of (whole ? [word] : parts(word)).map(stem)) {
        if (term && !weights.has(term)) weights.set(term, (whole ? special : 1) / (1 + weights.size / 20));
      }
    }
    return weights;
  }

  function rank(query) {
    const weights = weigh(query);
    const options = {
      boostTerm: (term) => weights.get(term),
      // Only a word that the book lacks may be unfinished or misspelt.
      prefix: (term) => !known.has(term) && term.length > 3,
      fuzzy: (term) => !known.has(term) && term.length > 5 && 0.2,
    };
    const search = (index) => index.search([...weights.keys()].join(" "), options);
    // MiniSearch multiplies by the number of terms matched, which favours many common words.
    const score = (hit) => hit.score / Math.sqrt(hit.queryTerms.length);

    const found = new Map(search(byText).map((hit) => [
      SECTIONS[hit.id], { section: SECTIONS[hit.id], score: score(hit), matched: new Set(hit.terms), named: 0 },
    ]));
    for (const hit of search(byName)) {
      const name = names[hit.id], result = found.get(name.section);
      if (!result) continue;
      result.named = Math.max(result.named, score(hit));
      if (name.cure && score(hit) > 0.7 * result.named) result.row ??= name;
    }
    const total = ({ section, score, named }) => (score + NAME_WEIGHT * named) * standing(section);
    return [...found.values()].sort((a, b) => total(b) - total(a));
  }

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  /* A symptom with its cure, or else the stretch of the text that has the most different terms. */
  function excerpt({ section, row, matched }) {
    const all = (row ? `${row.text} → ${row.cure}` : section.text).split(" ");
    const length = row ? all.length : EXCERPT;
    const hits = all.map((word) => terms(word).filter((term) => matched.has(term)));
    const variety = hits.map((here, i) => here.length && new Set(hits.slice(i, i + length - 6).flat()).size);
    const start = row ? 0 : Math.max(0, variety.indexOf(Math.max(...variety)) - 6);
    const shown = all
      .slice(start, start + length)
      .flatMap((word, i) => [hits[start + i].length ? element("mark", {}, word) : word, " "]);
    return element("p", {}, start ? "… " : "", ...shown, start + length < all.length ? "…" : "");
  }

  Search.query = (query) => {
    const found = rank(query);
    for (const result of found.slice(0, SHOWN)) {
      const { url, page, title } = result.section;
      const place = element("div", { className: "search-page" }, page === title ? "" : page);
      Search.output.append(element("li", {}, place, element("a", { href: url }, title), excerpt(result)));
    }
    Search.stopPulse();
    Search.title.textContent = "Search results";
    Search.status.textContent =
      found.length > SHOWN ? `The best ${SHOWN} of ${found.length} sections.`
      : found.length ? `Found in ${found.length} section${found.length > 1 ? "s" : ""}.`
      : "Nothing found. Try other words, or paste the error.";
  };
})();
