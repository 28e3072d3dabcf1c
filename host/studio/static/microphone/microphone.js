// The one microphone, shown as a waveform of its last seconds.

import { makeDevice } from "../common/capture.js";
import { $ } from "../common/dom.js";

// The browser's own filters are made for calls. A board's microphone has none.
const RAW = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const BARS = 100;
const BAR_SECONDS = 0.03;

const device = makeDevice("microphone", "Sound files", release);
const listeners = new Set();
const peaks = Array(BARS).fill(0);
let context;
let worklet; // resolves to the node that gives the samples
let source = null;
let bar = { peak: 0, samples: 0 };

export const { changes, hide, isLive, markCapturing } = device;

/** Samples a second. */
export const rate = () => (context ??= new AudioContext()).sampleRate;

/** Collect samples from now on. `take()` gives those since its last call, as one Int16Array. */
export function record() {
  let blocks = [];
  const listener = (block) => blocks.push(block);
  listeners.add(listener);
  return {
    stop: () => listeners.delete(listener),
    take() {
      const samples = new Int16Array(blocks.reduce((count, block) => count + block.length, 0));
      blocks.reduce((at, block) => (samples.set(block, at), at + block.length), 0);
      blocks = [];
      return samples;
    },
  };
}

export function showIn(viewport) {
  viewport.append(device.panel);
  if (device.panel.dataset.state === "off") start();
}

function release() {
  source?.disconnect();
  source = null;
  context?.suspend();
}

function start() {
  device.open({ audio: RAW }, async (stream, isCurrent) => {
    const node = await (worklet ??= openWorklet());
    if (!isCurrent()) return;
    source = context.createMediaStreamSource(stream);
    source.connect(node);
    await context.resume();
    if (isCurrent()) device.setState("on");
  });
}

async function openWorklet() {
  rate();
  await context.audioWorklet.addModule("/static/microphone/worklet.js");
  const node = new AudioWorkletNode(context, "samples", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
  node.port.onmessage = ({ data }) => {
    for (const listener of listeners) listener(data);
    draw(data);
  };
  return node;
}

/** A square root keeps quiet sounds visible beside loud ones. */
function draw(block) {
  bar = { peak: Math.max(bar.peak, ...block), samples: bar.samples + block.length };
  if (bar.samples < BAR_SECONDS * rate()) return;
  peaks.push(Math.sqrt(bar.peak / 32767));
  peaks.shift();
  bar = { peak: 0, samples: 0 };
  $("waveform").setAttribute("d", peaks.map((peak, at) => `M${at + 0.5} ${-30 * peak}v${60 * peak}`).join(""));
}

$("microphone-retry").onclick = start;
