// A small invoicing library, a dozen issues on it, and what a worker does about each.

const tests = (imports, cases) =>
  `import assert from "node:assert/strict";
import { test } from "node:test";
${imports}
${Object.entries(cases)
  .map(([name, body]) => `\ntest("${name}", () => {\n  ${body}\n});\n`)
  .join("")}`;

const DATES = `const DAYS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

export function parseDate(text) {
  const [year, month, day] = text.split("-").map(Number);
  if (day > DAYS[month - 1]) throw new RangeError(\`There is no \${text}.\`);
  return new Date(Date.UTC(year, month - 1, day));
}
`;
const MONEY = `export function withTax(cents, rate) {
  return Math.floor(cents * (1 + rate));
}
`;
const PRICE = `/** What one line of an invoice costs, in cents. */
export function linePrice({ unitCents, quantity }) {
  return unitCents * quantity;
}
`;
const DISCOUNTED = `const BULK_QUANTITY = 100;

function bulkRate(terms) {
  try {
    return JSON.parse(terms).bulkRate;
  } catch {}
  return 0.1;
}

/** What one line of an invoice costs, in cents. */
export function linePrice({ unitCents, quantity }, terms) {
  const full = unitCents * quantity;
  if (quantity >= BULK_QUANTITY) {
    return Math.round(full * (1 - bulkRate(terms)));
  }
  return full;
}
`;
const BULK = { "a bulk order costs a tenth less": "assert.equal(linePrice({ unitCents: 50, quantity: 200 }), 9000);" };
const bulkTests = (more) => tests('import { linePrice } from "../src/price.js";', { ...BULK, ...more });
const CI = "on: push\njobs:\n  test:\n    strategy:\n      matrix:\n        node: [20]\n";

/** One process for all the tests, which keeps a night short. */
export const CHECK = "node test/run.js";

export const FILES = {
  "package.json": `${JSON.stringify({ name: "tally", type: "module" }, null, 2)}\n`,
  "README.md": "# Tally\n\nInvoices, in whole cents.\n",
  ".github/workflows/ci.yml": CI,
  "src/dates.js": DATES,
  "src/money.js": MONEY,
  "src/price.js": PRICE,
  "src/format.js": 'export function formatCents(cents) {\n  return "$" + (cents / 100).toFixed(2);\n}\n',
  "src/total.js": "export const sum = (lines) => lines.reduce((all, cents) => all + cents, 0);\n",
  "test/run.js": `import { readdirSync } from "node:fs";

for (const name of readdirSync("test")) if (name.endsWith(".test.js")) await import(\`./\${name}\`);
`,
  "test/format.test.js": tests('import { formatCents } from "../src/format.js";', {
    "cents are shown as dollars": 'assert.equal(formatCents(1250), "$12.50");',
  }),
};

/** A new module, and a test that fails without it. */
const feature = (file, name, source, title, body) => ({
  [`src/${file}.js`]: `${source}\n`,
  [`test/${file}.test.js`]: tests(`import { ${name} } from "../src/${file}.js";`, { [title]: body }),
});
const leapDay = (rule) => ({
  "src/dates.js": DATES.replace("  if (day > DAYS[month - 1])", `  const isLeap = ${rule};\n$&`).replace(
    "DAYS[month - 1])",
    "DAYS[month - 1] + Number(isLeap && month === 2))",
  ),
  "test/dates.test.js": tests('import { parseDate } from "../src/dates.js";', {
    "a leap day parses": 'assert.equal(parseDate("2024-02-29").getUTCDate(), 29);',
  }),
});
const csv = (source) =>
  feature("csv", "toCsv", source, "a comma is quoted", `assert.equal(toCsv([["a,b", 7]]), '"a,b",7');`);
const pdf = (attempt) =>
  feature(
    "pdf",
    "toPdf",
    `export const toPdf = (invoice) => ${attempt};`,
    "an invoice is a PDF",
    "assert.match(toPdf({ number: 7 }), /^%PDF-/);",
  );

/**
 * By run, and then by id. `rounds` has the files that the worker writes in each round, and the last is repeated. `heard`
 * is what it writes once a person has spoken, and `by` what a particular worker writes. `reasons` are the reviewer's.
 */
export const RUNS = {
  nightly: {
    "leap-day": {
      title: "Accept February 29 in leap years",
      body: '`parseDate("2024-02-29")` throws, so no invoice can fall due on that day.',
      rounds: [leapDay("year % 4 === 0"), leapDay("year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0)")],
      says: "`parseDate` now gives February a 29th day in leap years.",
    },
    "round-tax": {
      title: "Round tax to the nearest cent",
      body: "Totals are a cent short, since tax is rounded down.",
      rounds: [
        feature(
          "money",
          "withTax",
          MONEY.replace("floor", "round").trim(),
          "tax is rounded",
          "assert.equal(withTax(999, 0.2), 1199);",
        ),
      ],
      says: "`withTax` rounded down. It now rounds to the **nearest** cent.",
    },
    "node-22": {
      title: "Run the tests on Node 22 too",
      body: "CI tests only Node 20.",
      rounds: [{ ".github/workflows/ci.yml": CI.replace("[20]", "[20, 22]") }],
      says: "Added Node 22 to the matrix.",
    },
    "rename-sum": {
      title: "Rename sum to subtotal",
      body: "`sum` leaves tax out, and its name does not say so.",
      rounds: [
        {
          ".smithers-question":
            "Two plugins import `sum`. Should it:\n\n1. stay as a **deprecated alias**, or\n2. go now, in a major release?",
        },
      ],
      heard: feature(
        "total",
        "subtotal",
        `${FILES["src/total.js"].replace("sum", "subtotal")}\n/** @deprecated */\nexport const sum = subtotal;`,
        "lines add up",
        "assert.equal(subtotal([250, 125]), 375);",
      ),
      says: "The old name is public, so this is your decision.",
    },
    "pdf-export": {
      title: "Export an invoice as PDF",
      body: "With no new dependency.",
      rounds: [pdf('"Invoice " + invoice.number'), pdf("JSON.stringify(invoice)")],
      says: "I could not produce a valid PDF without a library.",
    },
    "send-by-mail": {
      title: "Attach the PDF to the reminder",
      head: "depends_on: [pdf-export]",
      body: "Customers ask for the invoice again when they are reminded.",
    },
  },
  pricing: {
    "bulk-discount": {
      title: "Give 10% off orders of 100 or more",
      body: "A customer's terms may set another rate.\n\n## Done when\n\n- [ ] Smaller orders cost what they did",
      rounds: [{ "src/price.js": DISCOUNTED, "test/bulk.test.js": bulkTests() }],
      heard: {
        "test/bulk.test.js": bulkTests({
          "the discount starts at 100": "assert.equal(linePrice({ unitCents: 50, quantity: 100 }), 4500);",
        }),
      },
      reasons: [
        "From 100 units a line costs a tenth less, unless the terms give a bulkRate.",
        "Below 100 units the price is still the unit price times the quantity.",
      ],
      says: `## What changed

\`linePrice\` takes **10% off** from 100 units, or the \`bulkRate\` of the customer's terms.

| Quantity | Before | After |
| -------: | -----: | ----: |
| 99 | $49.50 | $49.50 |
| 200 | $100.00 | $90.00 |

- Added \`test/bulk.test.js\`
- Terms that cannot be read get the usual rate`,
    },
    "use-intl": {
      title: "Format amounts with Intl",
      body: "The output should not change.",
      rounds: [
        {
          "src/format.js": `export function formatCents(cents) {
  return new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" }).format(cents / 100);
}
`,
        },
      ],
      says: "`formatCents` now uses `Intl.NumberFormat`.",
    },
    "explain-cents": {
      title: "Explain in the README why amounts are in cents",
      body: "People keep passing dollars.",
      rounds: [{ "README.md": `${FILES["README.md"]}\nA float cannot hold 0.1, so every amount is a whole number.\n` }],
      says: "Added a paragraph to the README.",
    },
  },
  export: {
    "csv-export": {
      title: "Export invoices as CSV",
      body: "A field may hold a comma.",
      by: {
        claude: csv(`const quoted = (field) => (/[",\\n]/.test(field) ? \`"\${field.replaceAll('"', '""')}"\` : field);

export const toCsv = (rows) => rows.map((row) => row.map(String).map(quoted).join(",")).join("\\n");`),
        gpt: csv('export const toCsv = (rows) => rows.map((row) => row.join(",")).join("\\n");'),
      },
      says: "Added `toCsv`.",
    },
  },
  morning: {
    "credit-notes": {
      title: "Issue a credit note for a refund",
      body: "It has the invoice's lines, negated.",
      isHeld: true,
      rounds: [
        feature(
          "credit",
          "creditNote",
          "export const creditNote = (lines) => lines.map((cents) => -cents);",
          "lines are negated",
          "assert.deepEqual(creditNote([250]), [-250]);",
        ),
      ],
      says: "Added `creditNote`.",
    },
    "vat-numbers": {
      title: "Check the form of a VAT number",
      body: "Two letters, and then 8 to 12 digits.",
      rounds: [
        feature(
          "vat",
          "isVatNumber",
          "export const isVatNumber = (text) => /^[A-Z]{2}\\d{8,12}$/.test(text);",
          "a country is needed",
          'assert.deepEqual(["DE123456789", "123456789"].map(isVatNumber), [true, false]);',
        ),
      ],
      says: "Added `isVatNumber`.",
    },
  },
};

export const ISSUES = Object.assign({}, ...Object.values(RUNS));
