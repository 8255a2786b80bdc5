import js from "@eslint/js";
import ts from "typescript-eslint";

// A folder of `src` imports only from those before it, and from `patches.ts`.
const LAYERS = [
  "protocol",
  "link",
  "text",
  "card/parts",
  "card/asking",
  "card/composer",
  "card/footer",
  "card/run",
  "card",
  "mount",
  "lab",
  "notebook",
  "settings",
  "panel",
  "hosts",
];
const layers = LAYERS.map((layer, at) => {
  // One of the card's subfolders is reached from another without `card/`.
  const later = LAYERS.slice(at + 1).map((name) => `\\.\\./(card/)?${name.split("/").pop()}/`);
  const parent = layer.includes("/") ? ["^\\.\\./[^/]+$"] : [];
  // The widget is made of the folders before `lab`, and runs where there is no JupyterLab.
  const jupyter = at < LAYERS.indexOf("lab") ? ["^@jupyterlab/(?!nbformat$)", "^@lumino/"] : [];
  const patterns = [...later, ...parent, ...jupyter].map((regex) => ({ regex }));
  return {
    files: [`src/${layer}/*`],
    rules: { "no-restricted-imports": ["error", { patterns }] },
  };
});

export default ts.config({ ignores: ["lib"] }, js.configs.recommended, ...layers, {
  files: ["{src,tests}/**/*.{ts,tsx}"],
  extends: [ts.configs.strictTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    // Most ids are numbers.
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    // `onClick={() => act()}` is clear enough.
    "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    "no-restricted-syntax": [
      "error",
      {
        selector: ":matches(Identifier, JSXIdentifier)[name=/(inner|outer|adjacent)HTML/i]",
        message: "What the card shows is untrusted. Build elements; never parse HTML.",
      },
      {
        selector: ":matches(MemberExpression[property.name=/^_/], MethodDefinition[key.name=/^_/])",
        message: "A library's private names belong in patches.ts.",
      },
    ],
  },
});
