"""An invented shop: it drops a file of orders each day, and serves its customers as paged JSON.

Run it in the project's folder. Each Enter plays one more day.
"""

import csv
import json
import random
import threading
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

PAGE_SIZE = 4
CITIES = ["Bergen", "Oslo", "Tromsø"]
LATE_ROW, CORRECTION, QUIET, NEW_COLUMN = 3, 4, 5, 7  # The days on which these happen.

Row = dict[str, int | str]


class Shop:
    def __init__(self, project: Path) -> None:
        self.folder = project / "drops/orders"
        self.day = 0
        self.files: dict[int, list[Row]] = {}
        self.orders: dict[int, Row] = {}  # As each last stood.
        self.customers: dict[int, Row] = {}
        self._revision = 0
        self._random = random.Random(1)

    def next_day(self) -> None:
        self.day += 1
        if self.day == QUIET:
            return
        for _ in range(5):
            self._save_customer(len(self.customers) + 1)
        self._save_customer(self._random.choice(list(self.customers)))

        rows = []
        if self.day > 1:
            refunded = self._random.randint(2, len(self.orders))
            self.orders[refunded] = self.orders[refunded] | {
                "status": "refunded",
                "changed_at": f"{self._date(self.day)} 08:00:00",
            }
            rows.append(self.orders[refunded])
        rows += [self._new_order(self.day) for _ in range(20)]
        if self.day == LATE_ROW:
            rows.append(self._new_order(1))
        self.files[self.day] = rows
        self._write(self.day)
        if self.day == CORRECTION:
            self.orders[1]["amount"] = "999.95"
            self._write(1)

    def page(self, since: int, number: int) -> dict[str, object]:
        changed = [row for row in self.customers.values() if int(row["revision"]) >= since]
        end = number * PAGE_SIZE
        more = end < len(changed)
        return {
            "customers": changed[end - PAGE_SIZE : end],
            "next_page": number + 1 if more else None,
        }

    def serve(self, port: int) -> ThreadingHTTPServer:
        shop = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                query = dict(parse_qsl(urlsplit(self.path).query))
                body = json.dumps(shop.page(int(query["since"]), int(query["page"]))).encode()
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: object) -> None:
                pass

        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server

    @staticmethod
    def _date(day: int) -> date:
        return date(2024, 3, 1) + timedelta(day - 1)

    def _save_customer(self, number: int) -> None:
        self._revision += 1
        self.customers[number] = {
            "customer_id": number,
            "name": f"Customer {number}",
            "city": self._random.choice(CITIES),
            "revision": self._revision,
        }

    def _new_order(self, day: int) -> Row:
        number = len(self.orders) + 1
        self.orders[number] = {
            "order_id": number,
            "customer_id": self._random.choice(list(self.customers)),
            "ordered_on": str(self._date(day)),
            "changed_at": f"{self._date(day)} 12:00:00",
            "status": "paid",
            "amount": f"{self._random.randrange(100, 20000, 5) / 100:.2f}",
        }
        if self.day >= NEW_COLUMN:
            self.orders[number]["coupon"] = self._random.choice(["", "SPRING"])
        return self.orders[number]

    def _write(self, day: int) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = self.folder / f"{self._date(day)}.csv.tmp"
        with partial.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(self.files[day][-1]))
            writer.writeheader()
            writer.writerows(self.files[day])
        partial.rename(partial.with_suffix(""))


if __name__ == "__main__":
    simulated = Shop(Path())
    simulated.serve(8642)
    while True:
        simulated.next_day()
        try:
            input(f"Day {simulated.day} is over. Enter plays the next, and Ctrl-D ends. ")
        except EOFError:
            break
