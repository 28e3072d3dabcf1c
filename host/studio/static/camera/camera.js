// The one camera. It is shown as a mirror, but its pictures are sent as the camera sees them.

import { makeDevice } from "../common/capture.js";
import { $, element, setOptions } from "../common/dom.js";
import { setProportions, drawOverlays } from "./overlay.js";
import { choose, chosen } from "../common/store.js";

const PIXELS = 288; // along the shorter side, so that a far hand still has more than a network takes
const QUALITY = 0.88;
const OFF = "off";

const video = $("video");
const canvas = element("canvas");
const context = canvas.getContext("2d", { willReadFrequently: true });
const device = makeDevice("camera", "Picture files", () => (video.srcObject = null));

export const { changes, hide, isLive, markCapturing } = device;

/** Put the picture in this element, and start the camera unless the user turned it off. */
export function showIn(slot) {
  slot.append(device.panel);
  showOverlays([]);
  if (device.panel.dataset.state === "off") start();
  else if (video.srcObject) video.play().catch(() => {}); // it may be moved again before it plays
}

export const showOverlays = (overlays) => drawOverlays($("camera-view"), overlays);

/** What a model with no finder reads. */
export function middleSquare() {
  const side = Math.min(video.videoWidth, video.videoHeight);
  const [left, top] = [video.videoWidth, video.videoHeight].map((length) => (1 - side / length) / 2);
  return { edges: [left, top, 1 - left, 1 - top], found: false };
}

/** The whole picture now, as a JPEG file in base 64. */
export function grab() {
  const scale = Math.min(1, PIXELS / Math.min(video.videoWidth, video.videoHeight));
  Object.assign(canvas, { width: Math.round(scale * video.videoWidth), height: Math.round(scale * video.videoHeight) });
  context.imageSmoothingQuality = "high";
  context.drawImage(video, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/jpeg", QUALITY).split(",")[1];
}

export const toBytes = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

function start() {
  if (chosen.camera === OFF) return device.stop("off");
  const wanted = { width: 640, height: 480, deviceId: chosen.camera ? { exact: chosen.camera } : undefined };
  device.open({ video: wanted }, (stream) => {
    video.srcObject = stream;
    video.onplaying = () => video.srcObject && device.setState("on");
    video.play().catch(() => {});
    return listCameras(stream.getTracks()[0].getSettings().deviceId);
  });
}

async function listCameras(current) {
  const cameras = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
  setOptions($("camera-choice"), [...cameras.map((camera) => [camera.deviceId, camera.label]), [OFF, "Camera off"]], current);
}

function use(camera) {
  choose({ camera });
  start();
}

video.onresize = () => setProportions($("camera-view"), video.videoWidth, video.videoHeight);
$("camera-retry").onclick = () => use("");
$("camera-choice").onchange = (event) => use(event.target.value);
