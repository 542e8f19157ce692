// Which groups a chart shows, and what it says of all the others.
const MOST_GROUPS = 24; // in one chart, which then fits a printed page
const MOST_NAMED = 6;

const keyOf = ({ grouping, group }) => JSON.stringify([grouping, group]);
const wordsOf = (text) => text.toLowerCase().split(/[\s,:_]+/).filter(Boolean);
const distinctGroups = (rows) => [...new Map(rows.map((row) => [keyOf(row), row])).values()];

// Whole words if any group has them, or else the start of words in a group's own name.
function matching(groups, find) {
  const having = (fits) =>
    groups.filter(({ grouping, group }) =>
      wordsOf(find).every((word) => wordsOf(grouping).includes(word) || wordsOf(group).some((own) => fits(own, word))),
    );
  const whole = having((own, word) => own === word);
  return whole.length ? whole : having((own, word) => own.startsWith(word));
}

function named(groups) {
  const names = groups.slice(0, MOST_NAMED).map(({ grouping, group }) => `${grouping}: ${group}`);
  if (groups.length > MOST_NAMED) names.push(`and ${groups.length - MOST_NAMED} more`);
  return `${names.join("; ")}.`;
}

function whyAbsent(absent, cutGroupings) {
  const judged = absent.filter((one) => one.judged);
  const reasons = [
    ["Left out to keep this page small, and held by the CSV files", judged.filter((one) => cutGroupings.includes(one.grouping))],
    ["No figure for this choice", judged.filter((one) => !cutGroupings.includes(one.grouping))],
    ["Too small to judge, or not compared", absent.filter((one) => !one.judged)],
  ];
  return reasons.filter(([, groups]) => groups.length).map(([reason, groups]) => `${reason}: ${named(groups)}`);
}

// The rows to draw, and notes that account for every group that they lack.
function chooseGroups(rows, chart, view, dataset, chosen) {
  if (!view.cut) return { rows, notes: [] };
  const matches = matching(distinctGroups([...rows, ...dataset.groups]), chosen.find);
  if (chosen.find && !matches.length) return { rows: [], notes: [`No group matches “${chosen.find}”.`] };
  const groupings = chart.by.includes("grouping") ? [chosen.grouping] : view.groupings;
  const wanted = matches.filter((one) => groupings.includes(one.grouping));
  if (chosen.find && !wanted.length) return { rows: [], notes: [`This chart is not by the grouping of ${named(matches)}`] };

  const [wantedKeys, present] = [wanted, rows].map((groups) => new Set(groups.map(keyOf)));
  const found = distinctGroups(rows).filter((row) => wantedKeys.has(keyOf(row)));
  const shown = found.sort((a, b) => a.rank - b.rank).slice(0, chart.most ?? MOST_GROUPS);
  const notes = chosen.find && shown.length ? [`These groups match “${chosen.find}”.`] : [];
  if (shown.length < found.length) {
    notes.push(`These are the ${shown.length} groups that matter most. “Find a group” brings up the other ${found.length - shown.length}.`);
  }
  const isForemost = ["metric", "k"].every((key) => !chart.by.includes(key) || dataset.foremost[key].includes(chosen[key]));
  const absent = wanted.filter((one) => !present.has(keyOf(one)));
  if (rows.length || chosen.find) notes.push(...whyAbsent(absent, isForemost ? view.cut.foremost : view.cut.others));
  // A chart of all metrics may hold a group under the foremost ones alone.
  if (!chart.by.includes("metric") && view.columns.metric && isForemost && view.cut.others.length) {
    notes.push("To keep this page small, the groups that matter least lack cells for most metrics.");
  }
  const shownKeys = new Set(shown.map(keyOf));
  return { rows: rows.filter((row) => shownKeys.has(keyOf(row))), notes };
}

// Might the chart have more groups than it shows?
function isCrowded(chart, dataset) {
  const { columns, groupings = [] } = dataset.views[chart.view];
  const listed = dataset.groups.filter((one) => groupings.includes(one.grouping));
  const held = new Set(groupings.length ? columns.group.map((group, at) => keyOf({ grouping: columns.grouping[at], group })) : []);
  return Math.max(listed.length, held.size) > (chart.most ?? MOST_GROUPS);
}
