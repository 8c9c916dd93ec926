// Training jobs: live while they run, and with the gate's decision afterwards.

import { drawer, html } from "../lib/dom.js";
import { capitalised, moment, span } from "../lib/format.js";
import { badge, card, empty, note } from "../parts/blocks.js";
import { curveCharts } from "../parts/curves.js";
import { verdict } from "../parts/verdict.js";

const TRIGGERS = {
  request: "on request",
  command: "by the train command",
  schedule: "by the schedule",
  events: "by new events",
  erasure: "by an erasure",
  repair: "to repair a model",
};

export const isActive = (job) => ["queued", "running"].includes(job.status);

const origin = (job) => `Queued ${TRIGGERS[job.trigger] ?? job.trigger}, ${moment(job.created_at)}`;

/** Returns the element, and a function that draws the active jobs into it. */
export function activeJobs(actions) {
  const [element, progress] = [html("div.stack"), html("div.stack.tight")];
  // Apart, or a click on Cancel would be lost whenever the next epoch replaced the button.
  const drawProgress = drawer(progress, progressOf);
  const drawCards = drawer(element, (jobs) => jobs.map((job) => jobCard(job, progress, actions)));
  const draw = (jobs) => {
    drawProgress(jobs.find((job) => job.status === "running")?.progress ?? {});
    drawCards(jobs.map((job) => ({ ...job, progress: null })));
  };
  return [element, draw];
}

function jobCard(job, progress, actions) {
  const onclick = () => actions.cancel(job.job_id);
  const about = note(
    origin(job),
    job.attempts > 1 && `. Attempt ${job.attempts}`,
    job.reason && `; ${job.reason}`,
  );
  const top = html(
    "div.row",
    html("div.grow", about),
    html("button", { "data-focus": job.job_id, onclick }, "Cancel"),
  );
  if (job.status === "running") return card("Training", top, progress);
  const hint = note(
    "If it stays while no other job runs, start a worker: ",
    html("code", "hyperbundle worker"),
  );
  return card("Waiting for a worker", top, hint);
}

function progressOf({ stage = "starting", epoch, epochs, curves = {} }) {
  const state = `${capitalised(stage)}${epochs ? `: epoch ${epoch} of at most ${epochs}` : "…"}`;
  return [
    html("strong", state),
    html("progress", { "aria-label": state, max: epochs || null, value: epochs ? epoch : null }),
    Object.entries(curves).map(([name, curve]) => [
      html("h3", `Curves from ${name}`),
      curveCharts(curve),
    ]),
  ];
}

export function finishedJobs(jobs, opened) {
  if (!jobs.length) return empty("No job has finished yet.");
  const row = (job) =>
    html(
      "li",
      html(
        "div.row",
        html("code", job.job_id),
        outcome(job),
        html("span.note", origin(job), duration(job)),
      ),
      html("p", capitalised(job.reason ?? "")),
      // A model that passed has its figures under its version.
      !job.model_version && job.metrics && verdict(job.metrics, job.job_id, opened),
    );
  return html("ol.entries", jobs.map(row));
}

function outcome({ status, promoted }) {
  if (status === "succeeded")
    return promoted ? badge("promoted", "good") : badge("not promoted", "warning");
  return badge(status, status === "failed" ? "bad" : "plain");
}

const duration = (job) =>
  job.started_at &&
  `; ran for ${span((Date.parse(job.finished_at) - Date.parse(job.started_at)) / 1000)}`;
