import { defineConfig } from "vite";

export default defineConfig(({ mode }) => ({
  build: {
    outDir: "../experiments/static/experiments/page",
    emptyOutDir: true,
    cssCodeSplit: false,
    license: { fileName: "licences.txt" },
    rolldownOptions: {
      input: mode === "benchmark" ? "benchmark/timing.ts" : "src/main.ts",
      output: { entryFileNames: "page.js", assetFileNames: "page[extname]" },
    },
  },
}));
