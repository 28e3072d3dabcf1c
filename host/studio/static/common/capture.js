// What the camera and the microphone share: a panel that moves between views, and a stream.

import { $, setNotice, setText } from "./dom.js";

const FAILURES = { NotAllowedError: "denied", NotSupportedError: "denied", NotFoundError: "missing" };

/** `name` is its panel's id, and `files` names what works without it. `release` lets go of a stream. */
export function makeDevice(name, files, release) {
  const panel = $(name);
  const changes = new EventTarget();
  let stream = null;
  let attempt = 0;

  // While it is not on: a title, advice, and the button's text.
  const messages = {
    off: [`The ${name} is off`, "", "Turn it on"],
    asking: [`Waiting for the ${name}`, "Allow this page to use it, if the browser asks.", ""],
    denied: [`The ${name} is blocked`, `Allow it beside the address bar, or in the system's privacy settings. ${files} work without it.`, "Try again"],
    missing: [`No ${name} was found`, `Plug one in. ${files} work without it.`, "Try again"],
    busy: [`The ${name} cannot be opened`, "Close other programs that use it.", "Try again"],
    lost: [`The ${name} has stopped`, "Plug it in again.", "Try again"],
  };

  function setState(state) {
    const [title, advice, button] = messages[state] ?? ["", "", ""];
    panel.dataset.state = state;
    setText($(`${name}-title`), title);
    setText($(`${name}-advice`), advice);
    setNotice($(`${name}-retry`), button);
    changes.dispatchEvent(new Event("change"));
  }

  function stop(state) {
    attempt += 1;
    stream?.getTracks()[0].stop();
    stream = null;
    release();
    setState(state);
  }

  /** `play(stream, isCurrent)` puts the stream to use, and sets the state "on". */
  async function open(constraints, play) {
    stop("asking");
    const mine = attempt;
    try {
      const granted = await navigator.mediaDevices.getUserMedia(constraints);
      const [track] = granted.getTracks();
      if (mine !== attempt) return track.stop();
      stream = granted;
      track.onended = () => stop("lost");
      await play(stream, () => mine === attempt);
    } catch (error) {
      if (mine === attempt) stop(FAILURES[error.name] ?? "busy");
    }
  }

  /** Also takes its picture out of the page. */
  function hide() {
    if (panel.dataset.state !== "off") stop("off");
    $("unused").append(panel);
  }

  const isLive = () => panel.dataset.state === "on";
  const markCapturing = (on) => panel.classList.toggle("capturing", on);
  return { panel, changes, setState, stop, open, hide, isLive, markCapturing };
}
