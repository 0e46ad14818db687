/** This is the part of `Run.plan` that the page uses. The trials themselves come one by one. */
export interface Plan {
  blank_ms: number;
  image_height_px: number;
  image_height_deg?: number;
  choices: string[];
  review: boolean;
}
