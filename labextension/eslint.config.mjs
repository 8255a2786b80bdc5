import js from "@eslint/js";
import ts from "typescript-eslint";

// A folder of `src` imports only from those before it.
const LAYERS = ["model", "link", "text", "card", "stage", "lab", "settings", "panel", "hosts"];
const layers = LAYERS.slice(0, -1).map((layer, at) => {
  const later = LAYERS.slice(at + 1).map((name) => `../${name}/*`);
  // The widget is made of the folders before `lab`, and runs where there is no JupyterLab.
  const jupyter = at < LAYERS.indexOf("lab") ? ["@jupyterlab/*", "@lumino/*"] : [];
  const patterns = [{ group: [...later, ...jupyter, "!@jupyterlab/nbformat"] }];
  return {
    files: [`src/${layer}/**`],
    rules: { "no-restricted-imports": ["error", { patterns }] },
  };
});

export default ts.config({ ignores: ["lib"] }, js.configs.recommended, ...layers, {
  files: ["src/**/*.{ts,tsx}"],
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
    ],
  },
});
