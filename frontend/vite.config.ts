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
  theme: {
    name: "theme",
    outDir: "../psychlab/static/psychlab/theme",
    input: "src/admin/theme/index.scss",
  },
};

export default defineConfig(({ mode }) => {
  const build = BUILDS[mode];
  const isTheme = mode === "theme";
  return {
    test: { setupFiles: "test/setup.ts", pool: "threads" },
    // Bootstrap 5 can be configured only through @import, which Sass has deprecated.
    css: {
      preprocessorOptions: {
        scss: { quietDeps: true, silenceDeprecations: ["import"], style: "compressed" },
      },
    },
    build: build && {
      outDir: build.outDir,
      emptyOutDir: true,
      cssCodeSplit: isTheme,
      // Sass compresses the theme, and unlike Vite it keeps the comment with Bootstrap's licence.
      cssMinify: !isTheme,
      license: !isTheme && { fileName: "licences.txt" },
      rolldownOptions: {
        input: build.input,
        output: { entryFileNames: `${build.name}.js`, assetFileNames: `${build.name}[extname]` },
      },
    },
  };
});
