// Keeps the phones, the switches and the charges in step with the server.
import { showDev } from "./dev.js";
import { Phone } from "./phone.js";
import { element, post, showList } from "./shared.js";

const switches = document.querySelector("#switches");
const offline = document.querySelector("#offline");
let phones;
let shownSwitches;

function show(state) {
  document.body.className = state.dev ? "developing" : "";
  if (!state.people.length) return;
  phones ??= ["requester", "approver", "admin"].map((role) => {
    const phone = new Phone(state.people.find((person) => person.role === role).id);
    document.querySelector("main").append(phone.root);
    return phone;
  });
  for (const phone of phones) phone.show(state);
  if (state.dev) showDev(state, phones[1]);
  for (const phone of phones) phone.showPeople();
  showSwitches(state.switches);
  switches.elements.skipped.value = state.daysSkipped ? `${state.daysSkipped} skipped` : "";
  showList(document.querySelector("#charges"), state.charges.toReversed(), drawCharge);
}

function showSwitches({ rail, language, down }) {
  // Only on a change: news about something else mustn't undo a click that is still on its way.
  if (shownSwitches === [rail, language, down].join()) return;
  shownSwitches = [rail, language, down].join();
  switches.elements.rail.value = rail;
  switches.elements.language.value = language;
  switches.elements.down.checked = down;
  switches.querySelector(".toggle").hidden = rail === "bank";
  document.querySelector("#bank-hint").hidden = rail !== "bank";
}

function drawCharge({ reference, payee, amount, currency }) {
  const label = element("span", {}, `${reference} · ${payee}`);
  return element("li", {}, label, element("b", {}, `${amount} ${currency}`));
}

switches.onchange = ({ target }) =>
  post("/switch", { [target.name]: target.type === "checkbox" ? target.checked : target.value });
switches.elements.skip.onclick = () => post("/switch", { skip: "day" });

const events = new EventSource("/events");
events.onmessage = (event) => show(JSON.parse(event.data));
events.onopen = () => (offline.hidden = true);
events.onerror = () => (offline.hidden = false);
