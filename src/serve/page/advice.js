// The decoder words its advice for the command line. A reader here can only upload a file or choose a release.

const CHOOSE_RELEASE = "choose the release that crashed in the Release list";

/** Each rewords what the earlier ones left. @type {[RegExp, string][]} */
const PAGE_TERMS = [
  [/^keep the build that crashed with `unstack store add`.*/, "upload the symbols of the build that crashed"],
  [/^choose the release that crashed with --release:?/, `${CHOOSE_RELEASE}:`],
  [/^pass only the .* with -s$/, CHOOSE_RELEASE],
  [/^if it is, name the mapping itself with -s$/, "to apply the mapping anyway, run unstack with -s and the mapping's file"],
  [/^give its load address/, "run unstack and $&"],
  [/; use --base .*=ADDRESS$/, ""],
  [/; --release overrides that$/, "; the Release list overrides that"],
  [/\.zip: found no library, .* to keep$/, "$&; if it holds a log, unpack that and open it"],
  [/; no library is there at all, as before a build or after a clean/, ""],
  [/add them with --release$/, "upload them with the release named"],
  [/(^|and |or |; )pass (the (?:module's build folder|folder|project))/g, "$1upload a zip of $2"],
  [/(^|and |or |; )pass /g, "$1upload "],
  [/,? with -s(?=;|$)/, ""],
];

/** @param {string} text */
function inPageTerms(text) {
  return PAGE_TERMS.reduce((reworded, [pattern, words]) => reworded.replace(pattern, words), text);
}
