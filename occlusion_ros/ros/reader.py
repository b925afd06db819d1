"""A thread that takes the camera's messages, and waits on nothing else.

rclpy's executor rebuilds its list of all the node's services, timers and events for each message, which costs more
than thinning a frame does. The calls used in its place are those of `rclpy.wait_for_message`.
"""

from collections.abc import Callable
from contextlib import ExitStack
from threading import Event, RLock, Thread
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription

_WAKE = 0.1  # seconds, at most, before a new subscription or a stop is noticed


class _NotForTheExecutor(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        """Nor are a subscription's events: in Fast DDS, waiting on those wakes the executor for each message."""
        return False


class Reader:
    """Callbacks run with `lock` held, and never after their subscription's `drop`."""

    def __init__(self, node: Node, on_fault: Callable[[str], None]) -> None:
        self.node, self._on_fault, self.lock = node, on_fault, RLock()
        self._group, self._stopping = _NotForTheExecutor(), Event()
        self._subscriptions: list[Subscription] = []
        self._thread = Thread(target=self._run, daemon=True)
        self._thread.start()

    def subscribe(self, *arguments: Any, **options: Any) -> Subscription:
        """Takes what `Node.create_subscription` does."""
        with self.lock:
            self._subscriptions.append(self.node.create_subscription(*arguments, callback_group=self._group, **options))
            return self._subscriptions[-1]

    def drop(self, subscription: Subscription) -> None:
        with self.lock:
            self._subscriptions.remove(subscription)
            self.node.destroy_subscription(subscription)

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            with ExitStack() as in_use:
                with self.lock:
                    watched = list(self._subscriptions)
                    for subscription in watched:  # A handle in use outlives its `drop`.
                        in_use.enter_context(subscription.handle)
                if watched:
                    self._read_while_unchanged(watched)
                else:
                    self._stopping.wait(_WAKE)

    def _read_while_unchanged(self, watched: list[Subscription]) -> None:
        handles = [subscription.handle for subscription in watched]
        wait_set = rclpy_implementation.WaitSet(len(watched), 0, 0, 0, 0, 0, self.node.context.handle)
        while watched == self._subscriptions and not self._stopping.is_set():
            wait_set.clear_entities()
            for handle in handles:
                wait_set.add_subscription(handle)
            wait_set.wait(int(_WAKE * 1e9))
            for index, subscription in enumerate(watched):
                if wait_set.is_ready("subscription", index):
                    self._deliver(subscription)

    def _deliver(self, subscription: Subscription) -> None:
        with self.lock:
            try:
                if subscription in self._subscriptions and (
                    taken := subscription.handle.take_message(subscription.msg_type, False)
                ):
                    subscription.callback(taken[0])
            except Exception as error:  # noqa: BLE001  (no message may end the node)
                self._on_fault(f"cannot read a message on {subscription.topic_name}: {error!r}")
