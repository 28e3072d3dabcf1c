// Starting a training, following it, and what can be done with its model.

import { address, get, setup, Unreachable } from "../common/api.js";
import { showCurves } from "./curves.js";
import { askToFlash, downloadLibrary } from "../common/deploy.js";
import { $, plural, element, setOptions, kilobytes, milliseconds, percent, setNotice, setText, toast } from "../common/dom.js";
import { flush } from "./upload-queue.js";
import { boardChoices, change, choose, findBoard, findModel, isOfSounds, state, trainedKey, watch } from "../common/store.js";

const STAGES = {
  starting: "Starting",
  reading: "Reading the examples",
  downloading: "Fetching the pretrained network",
  choosing: "Choosing a network that fits",
  training: "Learning",
  comparing: "Trying a small network too",
  quantising: "Shrinking to 8 bits",
  testing: "Checking",
  reporting: "Writing the report",
  done: "Finishing",
};
const HOST = "host";
const WRITING = ["reporting", "done"]; // too late to cancel
const CANCELLED = "Training was cancelled. Train again to go on from where it stopped.";

let saving = null; // { project, done }: settings on their way to the studio
let wasRunning = false;
let shownHistory;
let shownCost;

const modelKey = () => trainedKey(state.project.name);
const boardName = () => state.project.settings.board;

export async function train() {
  const project = state.project.name;
  await saving?.done;
  if (await flush()) await change("train", { project });
  $("progress").focus();
}

function show() {
  const { name, log } = state.project;
  const running = state.online && state.run?.status === "running";
  const run = running || state.run?.project === name ? state.run : null;
  const hadFocus = $("progress").contains(document.activeElement);
  if (saving?.project !== name) showSettings(state.project);
  $("train-settings").hidden = running;
  $("progress").hidden = !running;
  if (running) showProgress(run);

  setNotice($("train-problem"), run?.error || (run?.status === "cancelled" ? CANCELLED : ""));
  $("train-problem").classList.toggle("bad", Boolean(run?.error));
  $("from-scratch").hidden = !run?.needs_download;
  showResult(running ? null : findModel(modelKey()), run && run.status !== "done");
  if (hadFocus && !running) $(run?.status === "done" ? "try" : "train").focus();
  showHistory(running ? run : log);
  setNotice($("simon-warning"), state.project.simon_warning);
  announceFailure();
}

function showSettings({ settings, holds }) {
  $("train-board").value = settings.board;
  $("train-subject").value = settings.subject;
  $("train-mirror").checked = settings.mirror;
  $("train-pretrained").checked = settings.pretrained;
  if (document.activeElement !== $("train-max-ms")) $("train-max-ms").value = settings.max_ms ?? "";
  $("train-max-ms").closest(".row").hidden = settings.subject !== "things" || settings.board === HOST;
  $("train-mirror").parentElement.hidden = isOfSounds();
  $("train-pretrained").parentElement.hidden = settings.subject !== "things";
  // One project holds pictures or recordings, and never both.
  for (const option of $("train-subject").options) option.disabled = Boolean(holds) && (option.value === "sounds") !== isOfSounds();
}

async function save(changes) {
  const project = state.project.name;
  const mine = (saving = { project, done: Promise.resolve(saving?.done).then(() => change("settings", { project, ...changes })) });
  await mine.done;
  if (saving === mine) saving = null;
  show();
}

/** The user may be looking at another project, or another view. */
function announceFailure() {
  const { run } = state;
  if (wasRunning && run?.status === "failed" && !$("train-problem").checkVisibility()) toast(`The training of ${run.project} failed: ${run.error}`);
  wasRunning = run?.status === "running";
}

function showHistory({ epochs, notes }) {
  const history = JSON.stringify([epochs, notes]);
  if (history === shownHistory) return;
  shownHistory = history;
  showCurves(epochs);
  $("train-notes").replaceChildren(...notes.map((note) => element("li", {}, note)));
}

function showProgress(run) {
  setText($("stage-name"), `${run.project}: ${STAGES[run.stage]}…`);
  $("cancel").disabled = WRITING.includes(run.stage);
  $("early-result").hidden = !run.epochs.length;
  if (run.epochs.length) setText($("early-accuracy"), percent(run.epochs.at(-1).validation_accuracy));
  if (["training", "comparing"].includes(run.stage)) $("share").value = run.share;
  else $("share").removeAttribute("value");
}

function showResult(model, isEarlier) {
  const validation = model?.figures?.validation;
  const { changed } = state.project;
  $("result").hidden = !validation;
  $("train").classList.toggle("primary", !validation || Boolean(changed));
  setText($("train"), validation ? "Train again" : "Train");
  if (!validation) return;
  $("result").classList.toggle("outdated", Boolean(changed));
  $("try").classList.toggle("primary", !changed);
  setNotice($("outdated"), changed ? `This model is out of date: the ${changed} have changed since it was trained.` : "");
  setText($("result-accuracy"), percent(validation.int8_accuracy));
  setText($("result-count"), `right, of ${plural(validation.count, isOfSounds() ? "sound" : "picture")} kept apart${isEarlier ? " (the earlier model)" : ""}`);
  $("training-report").href = address("training-report", { model: model.key });
  showAdvice(model);
  if (boardName() === HOST) showPath();
  else if (state.online) showCost(model, findBoard(boardName()));
}

function showAdvice({ advice }) {
  $("advice").hidden = !advice.length;
  if ($("advice-list").textContent !== advice.join("")) $("advice-list").replaceChildren(...advice.map((sentence) => element("li", {}, sentence)));
}

function showPath() {
  shownCost = null;
  setText($("result-cost"), `For a computer or a Raspberry Pi: ${state.project.model_path}`);
  $("teach-flash").hidden = $("teach-library").hidden = true;
}

async function showCost(model, board) {
  const mine = `${model.key} ${model.version} ${board.name}`;
  if (shownCost === mine) return;
  shownCost = mine;
  setText($("result-cost"), `Compiling for the ${board.title}…`);
  $("teach-flash").hidden = $("teach-library").hidden = true;
  try {
    const fit = await get("fit", { model: model.key, board: board.name });
    if (shownCost !== mine) return;
    const time = fit.seconds ? `, about ${milliseconds(fit.seconds)}` : "";
    const figures = fit.fits ? `${kilobytes(fit.flash)} of flash, ${kilobytes(fit.ram)} of RAM${time}` : "it does not fit";
    setText($("result-cost"), [`${board.title}: ${figures}.`, ...fit.problems, ...(fit.as_library && fit.notes.length ? [`In the Arduino library: ${fit.notes.join(" ")}`] : [])].join("\n"));
    $("teach-flash").hidden = !fit.flashes;
    $("teach-library").hidden = !fit.as_library;
  } catch (error) {
    if (shownCost !== mine) return;
    if (error instanceof Unreachable) shownCost = null;
    else setText($("result-cost"), error.message);
  }
}

setOptions($("train-board"), [...boardChoices(setup.boards), [HOST, "Computer or Raspberry Pi"]]);
for (const name of ["board", "subject"]) $(`train-${name}`).onchange = ({ target }) => save({ [name]: target.value });
for (const name of ["mirror", "pretrained"]) $(`train-${name}`).onchange = ({ target }) => save({ [name]: target.checked });
$("train-max-ms").onchange = ({ target }) => target.reportValidity() && save({ max_ms: Number(target.value) || null });
$("from-scratch").onclick = () => {
  save({ pretrained: false });
  train();
};
$("cancel").onclick = (event) => event.detail < 2 && change("cancel"); // not a double click on Train
$("teach-flash").onclick = () => askToFlash(modelKey(), boardName());
$("teach-library").onclick = () => downloadLibrary(modelKey(), boardName());
$("try").onclick = () => {
  const board = findBoard(boardName());
  choose({ model: modelKey(), ...(board?.simulated ? { board: board.name } : { port: "" }) });
  location.hash = "play";
};
watch(show);
