/** The plugins for JupyterLab and Notebook. */

import { cell } from "../lab/cell";
import { errors } from "../lab/errors";
import { files } from "../lab/files";
import { inserts } from "../lab/insert";
import { maths } from "../lab/maths";
import { page } from "../lab/page";
import { prompt } from "../lab/prompt";
import { queued } from "../lab/queued";
import { restore } from "../lab/restore";
import { saving } from "../lab/saving";
import { tasks } from "../lab/tasks";
import { together } from "../lab/together";
import { panel } from "../panel/plugin";
import { settings } from "../settings/plugin";

export default [
  tasks,
  saving,
  restore,
  queued,
  errors,
  maths,
  together,
  page,
  cell,
  files,
  settings,
  panel,
  inserts,
  prompt,
];
