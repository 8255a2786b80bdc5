/** Lists the plugins for JupyterLab and Notebook. */

import { page } from "../lab/page";
import { tasks } from "../lab/tasks";
import { autosave } from "../notebook/autosave";
import { cellActions } from "../notebook/cell-actions";
import { collaboration } from "../notebook/collaboration";
import { errors } from "../notebook/outdated-error";
import { fileLinks } from "../notebook/file-links";
import { held } from "../notebook/held";
import { insertCommands } from "../notebook/insert";
import { prompt } from "../notebook/prompt";
import { queued } from "../notebook/queued";
import { restore } from "../notebook/restore";
import { typesetting } from "../notebook/typesetter";
import { panel } from "../panel/plugin";
import { settings } from "../settings/plugin";

export default [
  tasks,
  autosave,
  restore,
  queued,
  held,
  errors,
  typesetting,
  collaboration,
  page,
  cellActions,
  fileLinks,
  settings,
  panel,
  insertCommands,
  prompt,
];
