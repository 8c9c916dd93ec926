// Training jobs: live while they run, and with the gate's decision afterwards.

import { html } from "../lib/dom.js";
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

export function jobInProgress(job, actions) {
  const cancel = html(
    "button",
    { "data-focus": job.job_id, onclick: () => actions.cancel(job.job_id) },
    "Cancel",
  );
  const about = note(
    origin(job),
    job.attempts > 1 && `. Attempt ${job.attempts}`,
    job.reason && `; ${job.reason}`,
  );
  if (job.status === "queued") {
    const hint = [
      "If no other job runs and this one stays, start a worker: ",
      html("code", "hyperbundle worker"),
    ];
    return card(
      "Waiting for a worker",
      html("div.row", html("div.grow", about, note(hint)), cancel),
    );
  }
  const { stage = "starting", epoch, epochs, curves = {} } = job.progress ?? {};
  const state = `${capitalised(stage)}${epochs ? `: epoch ${epoch} of at most ${epochs}` : "…"}`;
  return card(
    "Training",
    html("div.row", html("div.grow", html("strong", state), about), cancel),
    html("progress", { "aria-label": state, max: epochs || null, value: epochs ? epoch : null }),
    Object.entries(curves).map(([name, curve]) => [
      html("h3", capitalised(name)),
      curveCharts(curve),
    ]),
  );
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
      !job.model_version && job.metrics?.gate && verdict(job.metrics, job.job_id, opened),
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
