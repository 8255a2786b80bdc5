/** The plugins for JupyterLab and Notebook. */

import { cell } from "../lab/cell";
import { files } from "../lab/files";
import { inserts } from "../lab/insert";
import { maths } from "../lab/maths";
import { page } from "../lab/page";
import { prompt } from "../lab/prompt";
import { restore } from "../lab/restore";
import { saving } from "../lab/saving";
import { together } from "../lab/together";
import { panel } from "../panel/plugin";
import { settings } from "../settings/plugin";

export default [
  saving,
  restore,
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
