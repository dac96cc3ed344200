// A click shows a picture at its full size, under its run's name. Another, or Escape, closes it.
"use strict";

const enlarged = document.getElementById("enlarged");

for (const button of document.querySelectorAll(".enlarge")) {
  button.addEventListener("click", () => {
    const { src, alt } = button.querySelector("img");
    Object.assign(enlarged.querySelector("img"), { src, alt });
    enlarged.querySelector(".name").textContent = button.dataset.run;
    enlarged.querySelector("code").textContent = alt;
    enlarged.style.setProperty("--colour", getComputedStyle(button).getPropertyValue("--colour"));
    enlarged.showModal();
  });
}
enlarged.addEventListener("click", () => enlarged.close());
