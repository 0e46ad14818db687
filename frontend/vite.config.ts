/// <reference types="vitest/config" />
import { defineConfig } from "vite";

const PARTICIPANT_PAGE = { name: "page", outDir: "../experiments/static/experiments/page" };
const BUILDS: Record<string, { input: string; name: string; outDir: string } | undefined> = {
  production: { ...PARTICIPANT_PAGE, input: "src/main.ts" },
  benchmark: { ...PARTICIPANT_PAGE, input: "benchmark/timing.ts" },
  upload: {
    name: "upload",
    outDir: "../stimuli/static/stimuli/upload",
    input: "src/admin/upload.ts",
  },
  estimate: {
    name: "estimate",
    outDir: "../experiments/static/experiments/estimate",
    input: "src/admin/estimate.ts",
  },
};

export default defineConfig(({ mode }) => {
  const build = BUILDS[mode];
  return {
    test: { setupFiles: "test/setup.ts", pool: "threads" },
    build: build && {
      outDir: build.outDir,
      emptyOutDir: true,
      cssCodeSplit: false,
      license: { fileName: "licences.txt" },
      rolldownOptions: {
        input: build.input,
        output: { entryFileNames: `${build.name}.js`, assetFileNames: `${build.name}[extname]` },
      },
    },
  };
});
