import { deepEqual, ok, rejects } from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as patches from "../src/patches";

test("JupyterLab still has the private names that the card relies on", () => {
  const homes = {
    "cells/lib/widget.js": patches.CELL_CLASS,
    "outputarea/lib/widget.js": patches.OUTPUT_CLASS,
    "ui-components/lib/components/windowedlist.js": patches.NOTEBOOK_BODY_CLASS,
    "coreutils/lib/pageconfig.js": patches.PAGE_CONFIG_ID,
  };
  for (const [file, name] of Object.entries(homes)) {
    ok(readFileSync(`node_modules/@jupyterlab/${file}`, "utf8").includes(`'${name}'`), name);
  }
});

test("a save starts only when the one before it has ended, even in failure", async () => {
  const log: string[] = [];
  const context = {
    async save() {
      const first = log.push("start") === 1;
      await new Promise((resolve) => setTimeout(resolve));
      log.push("end");
      if (first) throw new Error("The disk is full.");
    },
  };
  const saves = patches.serializeSaves(context);
  const failed = rejects(context.save(), /full/);
  void context.save();
  await Promise.all([failed, saves()]);
  deepEqual(log, ["start", "end", "start", "end"]);
});
