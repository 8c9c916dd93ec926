// Light or dark: the system's choice, until the button is pressed.

const CHOICE = "hyperbundle-theme";

export function installThemeButton(button) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const theme = () => localStorage.getItem(CHOICE) ?? (system.matches ? "dark" : "light");
  const other = () => (theme() === "dark" ? "light" : "dark");

  function apply() {
    document.documentElement.style.colorScheme = theme();
    button.textContent = other() === "dark" ? "Dark" : "Light";
  }

  button.addEventListener("click", () => {
    localStorage.setItem(CHOICE, other());
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}
