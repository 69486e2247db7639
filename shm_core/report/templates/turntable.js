// The part as a see-through solid, drawn with parallel rays on a plain canvas so that it needs no WebGL and prints.
"use strict";
const scene = JSON.parse(document.getElementById("scene").textContent);
const canvas = document.querySelector("#turntable canvas");
const form = document.querySelector("#turntable form");
const pen = canvas.getContext("2d");

const METAL = [176, 190, 205];
const DAMAGE = [226, 104, 10];
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const mix = (a, b, share) => a.map((value, i) => value + share * (b[i] - value));
const span = scene.high.map((value, i) => value - scene.low[i]);
const middle = mix(scene.low, scene.high, 0.5);
const subject = scene.findings.length ? scene.findings[0].centre : middle;
const HOME = { yaw: span[1] > span[0] ? -1.25 : -0.32, pitch: 0.95 };
let camera = { ...HOME };

// The screen's right, up and out, in the twin's frame.
function screenAxes({ yaw, pitch }) {
  const [c, s, level, tilt] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
  return [[c, -s, 0], [s * level, c * level, tilt], [-s * tilt, -c * tilt, level]];
}

const fittingScale = Math.min(
  ...[canvas.width, canvas.height].map((side, i) => (0.9 * side) / dot(screenAxes(HOME)[i].map(Math.abs), span)),
);

// What remains of a body behind the plane, and the face that the cut lays bare.
function slice(facets, axis, at, side) {
  const cutEdges = [];
  const remains = facets.map(({ normal, loops }) => ({
    normal,
    loops: loops.map((loop) => {
      const kept = [];
      loop.forEach((a, i) => {
        const b = loop[(i + 1) % loop.length];
        const [from, to] = [side * (a[axis] - at), side * (b[axis] - at)];
        if (from < 0) kept.push({ point: a });
        if (from < 0 !== to < 0) kept.push({ point: mix(a, b, from / (from - to)), leaves: from < 0 });
      });
      kept.forEach(({ point, leaves }, i) => leaves && cutEdges.push([point, kept[(i + 1) % kept.length].point]));
      return kept.map(({ point }) => point);
    }),
  }));
  // Triangles from one point to every cut edge cancel each other outside the cut face.
  const bare = cutEdges.map((edge) => [cutEdges[0][0], ...edge]);
  return { facets: remains, bare };
}

function draw() {
  const [right, up, out] = screenAxes(camera);
  const zoom = 2 ** form.zoom.valueAsNumber;
  const focus = mix(subject, middle, 1 / zoom ** 2);
  const pixel = (point) => {
    const offset = point.map((value, i) => (value - focus[i]) * fittingScale * zoom);
    return [canvas.width / 2 + dot(offset, right), canvas.height / 2 - dot(offset, up)];
  };
  const trace = (loops) => {
    pen.beginPath();
    for (const loop of loops) {
      loop.forEach((point, i) => (i ? pen.lineTo(...pixel(point)) : pen.moveTo(...pixel(point))));
      pen.closePath();
    }
  };
  const paint = (loops, colour, light, opacity) => {
    trace(loops);
    pen.fillStyle = `rgb(${colour.map((value) => value * light).join(" ")} / ${opacity})`;
    pen.fill();
  };
  const paintFacets = ({ facets, creases }, facing, colour, opacity, outlined) => {
    const faces = ({ normal }) => dot(normal, out) > 0 === facing;
    for (const { normal, loops } of facets.filter(faces)) {
      const light = 0.75 + 0.2 * Math.abs(dot(normal, out)) + 0.15 * Math.abs(dot(normal, up));
      paint(loops, colour, light, opacity);
    }
    trace(creases.filter(faces).flatMap(({ loops }) => loops));
    pen.strokeStyle = `rgb(27 33 41 / ${outlined})`;
    pen.stroke();
  };

  const axis = form.axis.value;
  const at = form.at.valueAsNumber;
  const cut = (facets) => (axis ? slice(facets, axis, at, out[axis] < 0 ? -1 : 1) : { facets, bare: [] });
  const body = ({ facets, creases }) => ({ ...cut(facets), creases: cut(creases).facets });
  const part = body(scene.part);
  const findings = scene.findings.map((finding, i) => ({ ...finding, ...body(finding), number: i + 1 }));
  findings.sort((a, b) => dot(a.centre, out) - dot(b.centre, out));
  form.place.value = axis ? `${at.toFixed(2)} mm` : "";

  pen.clearRect(0, 0, canvas.width, canvas.height);
  Object.assign(pen, { lineWidth: 1.5, lineJoin: "round", font: "600 24px system-ui, sans-serif" });
  Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
  paintFacets(part, false, METAL, 0.3, 0.15);
  for (const finding of findings) paintFacets(finding, true, DAMAGE, 1, 0.3);
  paintFacets(part, true, METAL, 0.3, 0.5);
  paint(part.bare, METAL, 0.75, 1);
  for (const finding of findings) paint(finding.bare, DAMAGE, 1.1, 1);
  pen.fillStyle = pen.strokeStyle = "#1b2129";
  for (const { number, centre, facets } of findings) {
    if (facets.some(({ loops }) => loops.flat().length)) pen.fillText(number, ...pixel(centre));
  }
  drawCompass(right, up, fittingScale * zoom);
}

function drawCompass(right, up, scale) {
  const [x, y] = [90, canvas.height - 90];
  const length = 10 ** Math.floor(Math.log10(400 / scale));
  const barEnd = canvas.width - 40;
  pen.beginPath();
  [..."xyz"].forEach((name, i) => {
    pen.moveTo(x, y);
    pen.lineTo(x + 55 * right[i], y - 55 * up[i]);
    pen.fillText(name, x + 72 * right[i], y - 72 * up[i]);
  });
  pen.rect(barEnd, y + 60, -length * scale, 2);
  pen.fillText(`${length} mm`, barEnd - (length * scale) / 2, y + 40);
  pen.stroke();
}

function turn(right, down) {
  camera = { yaw: camera.yaw + right, pitch: camera.pitch - down };
  draw();
}

function chooseAxis() {
  const axis = form.axis.value;
  form.at.disabled = !axis;
  if (axis) Object.assign(form.at, { min: scene.low[axis], max: scene.high[axis], value: subject[axis] });
}

form.axis.addEventListener("input", chooseAxis);
form.addEventListener("input", draw);
form.restore.addEventListener("click", () => {
  form.reset();
  camera = { ...HOME };
  chooseAxis();
  draw();
});
canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
canvas.addEventListener("pointermove", (event) => event.buttons && turn(event.movementX / 150, event.movementY / 150));
canvas.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: [-0.1, 0], ArrowRight: [0.1, 0], ArrowUp: [0, -0.1], ArrowDown: [0, 0.1] }[event.key];
  if (!step) return;
  event.preventDefault();
  turn(...step);
});
chooseAxis();
draw();
