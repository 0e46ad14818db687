import type { Task } from "../screens/steps";
import type { Session } from "../session";
import type { Run } from "../transport/payloads";
import { curriculumTimeline } from "./curriculum/timeline";
import { teachingTimeline } from "./teaching/timeline";

/** The keys are those of PARADIGMS in experiments/paradigms. */
export const PARADIGMS: Record<string, (session: Session, run: Run) => Task> = {
  curriculum: curriculumTimeline,
  teaching: teachingTimeline,
};
