"""A second task for the recipe distill/tools: a shop's order desk. It is model-written.

The splits share their templates, and share no customer, order number, item, city or count.
"""

# ruff: noqa: SIM905 - as lists, the words would take a line each.

import copy

CUSTOMERS = {
    "train": (
        "Adams Baker Clark Diaz Evans Fischer Garcia Hill Ito Jones Khan Lopez Martin Nguyen "
        "Okafor Patel Quinn Rossi Smith Tanaka Usman Vega Walsh Young Zhang Moreau Novak Silva "
        "Berg Cohen"
    ).split(),
    "validation": "Brown Kim Petrov Duarte Hughes Larsen".split(),
    "test": "Wilson Singh Meyer Costa Olsen Kowalski Reed Haddad Murphy Sato".split(),
}
ITEMS = {
    "train": (
        "lamp, chair, kettle, desk fan, mug, rug, toaster, wall clock, pillow, mirror, stool, "
        "vase, bread bin, towel, candle, tray, shelf, door mat, blanket, teapot, broom, coat hook"
    ).split(", "),
    "validation": "ladder, soap dish, basket, frying pan, bench".split(", "),
    "test": "blender, photo frame, curtain, doorbell, salad bowl, hammock, whisk, easel".split(
        ", "
    ),
}
CITIES = {
    "train": (
        "Paris, Rome, Berlin, Madrid, Oslo, Cairo, Lima, Tokyo, New York, Dublin, Accra, Hanoi, "
        "Cape Town, Bern, Leeds, Turin, Quito, Perth, Lyon, San Diego"
    ).split(", "),
    "validation": "Vienna, Porto, Hong Kong, Lagos, Bergen".split(", "),
    "test": "Lisbon, Nairobi, Toronto, Buenos Aires, Krakow, Osaka, Glasgow, Tunis".split(", "),
}
REMAINDERS = {"train": [0, 1, 2, 3], "validation": [4], "test": [5, 6]}
"""Of a split's numbers, divided by 7."""
# Two kinds are direct, three need a look-up, and three have a condition that fails half the time.
JOBS = {
    "cancel": ["Cancel order {order}.", "Order {order} was a mistake, so call it off."],
    "restock": ["Restock the {item} with {count} more.", "We need {count} more of the {item}."],
    "cancel by customer": [
        "Cancel the order from {customer}.",
        "{customer} rang, and no longer wants their order.",
    ],
    "send by customer": [
        "Send {customer}'s order to {city}.",
        "{customer} has moved to {city}, so their parcel should go there.",
    ],
    "same city": [
        "Send order {order} to the same city as order {other}.",
        "Wherever order {other} is going, order {order} should go too.",
    ],
    "if packing": [
        "Cancel order {order}, unless it has shipped.",
        "If order {order} is still packing, cancel it.",
    ],
    "if sold out": [
        "If the {item} is sold out, restock it with {count}.",
        "Get {count} more of the {item}, but only if none are left.",
    ],
    "if packing, by customer": [
        "If {customer}'s order hasn't shipped, send it to {city}.",
        "Redirect the parcel for {customer} to {city}, provided that it is still packing.",
    ],
}


class Shop:
    def reset(self, state, customers, goal, **row):
        self._state, self._customers = copy.deepcopy(state), customers
        self._wanted = {key: each | goal.get(key, {}) for key, each in state.items()}

    def get_reward(self):
        return float(self._state == self._wanted)

    def find_order(self, customer: str):
        """Get the number of a customer's order.

        Args:
            customer: Their surname.
        """
        return self._customers[customer]

    def track_order(self, order: int):
        """Get an order's status and city.

        Args:
            order: Its number.
        """
        return self._state[str(order)]

    def count_stock(self, item: str):
        """Count how many of an item are left.

        Args:
            item: Its name.
        """
        return self._state[item]["stock"]

    def cancel_order(self, order: int):
        """Cancel an order.

        Args:
            order: Its number.
        """
        self._state[str(order)]["status"] = "cancelled"
        return "cancelled"

    def redirect_order(self, order: int, city: str):
        """Change where an order goes.

        Args:
            order: Its number.
            city: The new city.
        """
        self._state[str(order)]["city"] = city
        return "redirected"

    def restock(self, item: str, count: int):
        """Buy more of an item.

        Args:
            item: Its name.
            count: How many.
        """
        self._state[item]["stock"] += count
        return "restocked"


def job(draws, split, kind, template):
    """A row, and the calls that do it."""

    def numbers(start, stop):
        return draws.sample([n for n in range(start, stop) if n % 7 in REMAINDERS[split]], 2)

    (order, other), (count, stock) = numbers(100, 1000), numbers(1, 60)
    customer, item = draws.choice(CUSTOMERS[split]), draws.choice(ITEMS[split])
    city, before, elsewhere = draws.sample(CITIES[split], 3)
    acts = not kind.startswith("if") or draws.random() < 0.5
    stock = 0 if acts and kind == "if sold out" else stock
    city = elsewhere if kind == "same city" else city
    find, track = ("find_order", {"customer": customer}), ("track_order", {"order": order})
    cancel = ("cancel_order", {"order": order}), {str(order): {"status": "cancelled"}}
    send = ("redirect_order", {"order": order, "city": city}), {str(order): {"city": city}}
    restock = ("restock", {"item": item, "count": count}), {item: {"stock": stock + count}}
    *calls, (action, goal) = {
        "cancel": [cancel],
        "restock": [restock],
        "cancel by customer": [find, cancel],
        "send by customer": [find, send],
        "same city": [("track_order", {"order": other}), send],
        "if packing": [track, cancel],
        "if sold out": [("count_stock", {"item": item}), restock],
        "if packing, by customer": [find, track, send],
    }[kind]
    words = {"order": order, "other": other, "customer": customer, "item": item}
    row = {
        "prompt": template.format(**words, city=city, count=count),
        "state": {
            str(order): {"status": "packing" if acts else "shipped", "city": before},
            str(other): {"status": draws.choice(["packing", "shipped"]), "city": elsewhere},
            item: {"stock": stock},
        },
        "customers": {customer: order},
        "goal": goal if acts else {},
    }
    return row, calls + [action] * acts
