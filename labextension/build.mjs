// Bundles the card for its two hosts. JupyterLab's builder then wraps `lib/` as an extension.
import { readdir, readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const WIDGET = "../xagent_jupyter/static/widget.js";

const sheet = await build({
  entryPoints: ["style/index.css"],
  bundle: true,
  minify: true,
  write: false,
});
const common = {
  bundle: true,
  format: "esm",
  target: "es2022",
  define: { STYLESHEET: JSON.stringify(sheet.outputFiles[0].text) },
  logLevel: "warning",
};

const { metafile } = await build({
  ...common,
  entryPoints: ["src/hosts/widget.ts"],
  outfile: WIDGET,
  metafile: true,
  minify: true,
});
await build({
  ...common,
  entryPoints: ["src/hosts/lab.ts", "src/hosts/mime.ts"],
  outdir: "lib",
  external: ["@codemirror/*", "@jupyterlab/*", "@lumino/*"],
});

// The bundled packages' notices go beside the widget, which is sent too often to carry them.
const packages = Object.keys(metafile.inputs).flatMap(
  (path) => /(?<=^node_modules\/)(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
);
const notices = [...new Set(packages)].map(async (name) => {
  const file = (await readdir(`node_modules/${name}`)).find((file) => file.startsWith("LICENSE"));
  return `${name}\n\n${await readFile(`node_modules/${name}/${file}`, "utf8")}`;
});
await writeFile(`${WIDGET}.LICENSE.txt`, (await Promise.all(notices)).join("\n\n"));
