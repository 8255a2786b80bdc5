// Fails if modules in `src` import each other in a circle. Imports of types count too.
import { dirname, join } from "node:path";
import ts from "typescript";

const imports = new Map(
  ts.sys.readDirectory("src", [".ts", ".tsx"]).map((file) => [
    join(file).replace(/\.tsx?$/, ""),
    ts
      .preProcessFile(ts.sys.readFile(file))
      .importedFiles.filter(({ fileName }) => fileName.startsWith("."))
      .map(({ fileName }) => join(dirname(file), fileName)),
  ]),
);
const cleared = new Set();

function visit(module, path) {
  if (path.includes(module)) {
    throw new Error(`Import cycle: ${[...path.slice(path.indexOf(module)), module].join(" → ")}`);
  }
  if (cleared.has(module)) return;
  for (const imported of imports.get(module) ?? []) visit(imported, [...path, module]);
  cleared.add(module);
}

for (const module of imports.keys()) visit(module, []);
