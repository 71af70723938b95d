import { readdirSync, readFileSync } from "node:fs";
import { defineConfig } from "vite";

/** Ships the licences of the packages whose code or fonts are in the page. */
const licences = {
  name: "licences",
  generateBundle() {
    const folderOf = (id) => id.match(/^\0?(.*\/node_modules\/(@[^/]+\/)?[^/]+)\//)?.[1];
    const folders = new Set([...this.getModuleIds()].map(folderOf).filter(Boolean));
    for (const font of readdirSync("node_modules/@fontsource-variable")) {
      folders.add(`./node_modules/@fontsource-variable/${font}`);
    }
    const texts = [...folders].map((folder) => {
      const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
      return `${folder.split("/node_modules/").pop()}\n\n${readFileSync(`${folder}/${file}`)}`;
    });
    const source = texts.sort().join("\n\n--------\n\n");
    this.emitFile({ type: "asset", fileName: "LICENSES.txt", source });
  },
};

export default defineConfig({
  base: "./", // A proxy may add a path.
  plugins: [licences],
  build: {
    target: "es2022",
    assetsInlineLimit: 0, // The content security policy allows no `data:`.
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
  },
});
