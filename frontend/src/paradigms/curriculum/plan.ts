/** These types describe what experiments/paradigms/curriculum/planning.py gives the page. */

export interface Block {
  /** The bundle holds one image for each trial, in order. */
  bundle: string;
  trials: { index: number; choices: string[]; solid: boolean }[];
}

export interface Training {
  step: string;
  label: string;
  duration_ms: number;
  bundle: string;
  frame_counts: number[];
}

export interface Task {
  number: number;
  training: Training[];
  flash: { step: string; during: string; at_ms: number; shape: string; options: string[] } | null;
  /** A first task of one class has no test. */
  test: Block | null;
}

export interface Plan {
  turn_s: number;
  flash_ms: number;
  fixation_ms: number;
  image_ms: number;
  mask_ms: number;
  blank_ms: number;
  image_height_px: number;
  image_height_deg?: number;
  is_slideshow: boolean;
  practice: Block;
  tasks: Task[];
}
