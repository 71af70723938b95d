const ITEM = "lakana-theme";
const system = matchMedia("(prefers-color-scheme: dark)");

export const THEME_CHANGED = "lakana-theme-changed";

function apply(): void {
  const theme = localStorage.getItem(ITEM) ?? (system.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  dispatchEvent(new Event(THEME_CHANGED));
}

export function applySavedTheme(): void {
  system.addEventListener("change", apply);
  apply();
}

/** Going back to the system's theme also goes back to following it. */
export function toggleTheme(): void {
  const wantsDark = document.documentElement.dataset.theme !== "dark";
  if (wantsDark === system.matches) localStorage.removeItem(ITEM);
  else localStorage.setItem(ITEM, wantsDark ? "dark" : "light");
  apply();
}
