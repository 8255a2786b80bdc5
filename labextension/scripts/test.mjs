// Runs the unit tests. Node cannot load JSX, or imports with no extension, so they are bundled.
import { spawnSync } from "node:child_process";
import process from "node:process";
import { build } from "esbuild";

const { metafile } = await build({
  entryPoints: ["tests/*.test.ts"],
  outdir: "lib/tests",
  bundle: true,
  platform: "node",
  sourcemap: "inline",
  metafile: true,
});
const options = ["--enable-source-maps", "--test", ...Object.keys(metafile.outputs)];
const { status } = spawnSync(process.execPath, options, { stdio: "inherit" });
process.exitCode = status ?? 1;
