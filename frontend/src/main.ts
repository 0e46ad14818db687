import "./page.css";
import "./teaching/lesson.css";

import { Refusal, retryNow } from "./api";
import { closingQuestions, conclude } from "./closing";
import { curriculumTimeline } from "./curriculum/timeline";
import { enter } from "./entry";
import { escape, find } from "./html";
import { endWith, endWithReload } from "./notices";
import { opening } from "./opening";
import type { Run } from "./payloads";
import { ignoreRepeatedPresses } from "./presses";
import { doing, runTimeline, type Timeline } from "./screens";
import { Session } from "./session";
import { teachingTimeline } from "./teaching/timeline";
import { hasText, text, useTexts } from "./texts";

const PARADIGMS: Record<string, (session: Session, run: Run) => Timeline> = {
  curriculum: curriculumTimeline,
  teaching: teachingTimeline,
};

interface Config {
  study: string;
  recruitment: string | null;
  texts: Record<string, string>;
}

let session: Session | undefined;

async function main(): Promise<void> {
  const config = JSON.parse(find(document, "#config", HTMLElement).textContent) as Config;
  useTexts(config.texts);
  ignoreRepeatedPresses();
  addEventListener("online", retryNow);

  const enrolment = await enter(config.study, config.recruitment);
  if (!enrolment) return;
  const [opened, run] = await Session.open(enrolment);
  session = opened;
  if (run.status === "in_progress") {
    const paradigm = PARADIGMS[run.paradigm];
    if (!paradigm) throw new Error(`This page does not know the paradigm ${run.paradigm}.`);
    const timeline = [
      ...opening(opened, run),
      ...paradigm(opened, run),
      ...closingQuestions(opened, run),
      // While this window is still running, so that it learns if another has taken over.
      doing(() => opened.whileSaving(opened.outbox.drain())),
    ];
    if ((await Promise.race([opened.interrupted, runTimeline(timeline)])) === "other_window") {
      endWithReload("other_window");
      return;
    }
  }
  opened.stop();
  await conclude(opened);
}

function fail(error: unknown): void {
  session?.reportError(error);
  session?.stop();
  if (!(error instanceof Refusal)) endWithReload("page_error");
  else if (error.code === "design_changed") location.reload();
  else if (hasText(error.code)) void endWith(text(error.code));
  else void endWith(`${text("page_error")}<p>${escape(error.message)}</p>`);
}

main().catch(fail);
