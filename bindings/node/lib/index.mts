// Both kinds of module share one copy of each class.
export * from "./index.js";
import * as tersely from "./index.js";
export default tersely;
