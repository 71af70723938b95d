import { render } from "preact";
import { App } from "./shell/app";
import { applySavedTheme } from "./shell/theme";
import "./styles/theme.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/data.css";
import "./styles/graph.css";
import "./styles/runs.css";

applySavedTheme();
render(<App />, document.body.appendChild(document.createElement("div")));
