import { defineConfig } from "vite";

const PAGE = { name: "page", outDir: "../experiments/static/experiments/page" };
const BUILDS: Record<string, { input: string; name: string; outDir: string } | undefined> = {
  production: { ...PAGE, input: "src/main.ts" },
  benchmark: { ...PAGE, input: "benchmark/timing.ts" },
  upload: { name: "upload", outDir: "../stimuli/static/stimuli/upload", input: "src/upload.ts" },
  estimate: {
    name: "estimate",
    outDir: "../experiments/static/experiments/estimate",
    input: "src/estimate.ts",
  },
};

export default defineConfig(({ mode }) => {
  const build = BUILDS[mode];
  return {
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
