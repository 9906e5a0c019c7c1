// Colours for series and entity types. Each reads on both the light and the dark background.

const COLOURS = ["#5566e8", "#14a38b", "#e8912d", "#d9538b", "#2f9fdc", "#9560d8", "#7fa82e", "#e05a48", "#b08654", "#c9ae1e"];
const REST = "#8a93a3";

export const colour = (position) => COLOURS[position] ?? REST;
