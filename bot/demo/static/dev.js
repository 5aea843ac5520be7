// What `signoff dev` adds to the page: the error that stops the bot, the log, and a phone that follows the cards.
import { element, showList } from "./shared.js";

const problem = document.querySelector("#problem");
const log = document.querySelector("#log");
const HAND_OVER_MS = 600;
const seenCards = new Set();
let handing;

export function showDev(state, approversPhone) {
  document.title = state.dev.problem ? "⚠ Signoff dev" : "Signoff dev";
  problem.hidden = !state.dev.problem;
  if (problem.textContent !== state.dev.problem) problem.textContent = state.dev.problem;

  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  showList(log, state.dev.log, ([, line]) => element("div", { className: kindOf(line) }, line || " "));
  if (atEnd) log.scrollTop = log.scrollHeight;
  followCards(state.people, approversPhone);
}

function kindOf(line) {
  if (/^\S+ (WARNING|ERROR|CRITICAL) |^[\w.]+(Error|Exception)\b/.test(line)) return "bad";
  return /^(Ready|Reloading):/.test(line) ? "news" : "";
}

/** Hands the phone to someone with a card that it hasn't shown, once its holder has none and isn't typing. */
function followCards(people, phone) {
  const cardsOf = ({ id, messages }) => messages.filter(isCard).map((message) => `${id}:${message.id}`);
  const holders = cardsOf(phone.person);
  for (const card of holders) seenCards.add(card);
  const next = people.find((one) => one.role === "approver" && cardsOf(one).some((card) => !seenCards.has(card)));
  // A decision closes everyone's cards, but not in the same instant.
  clearTimeout(handing);
  if (!next || holders.length || phone.input.value) return;
  handing = setTimeout(() => {
    for (const card of cardsOf(next)) seenCards.add(card);
    phone.handTo(next.id);
  }, HAND_OVER_MS);
}

function isCard({ keyboard }) {
  return keyboard.flat().some((button) => button.callback_data?.startsWith("vote:"));
}
