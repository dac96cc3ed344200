// A click shows a picture at its full size. Another, or Escape, closes it.
"use strict";

const enlarged = document.getElementById("enlarged");

for (const button of document.querySelectorAll(".enlarge")) {
  button.addEventListener("click", () => {
    const { src, alt } = button.querySelector("img");
    Object.assign(enlarged.querySelector("img"), { src, alt });
    enlarged.querySelector("strong").textContent = alt;
    enlarged.showModal();
  });
}
enlarged.addEventListener("click", () => enlarged.close());
