import { useEffect, useState } from "preact/hooks";

/** A value that several parts of the page follow. */
export class Store<Value> {
  private readonly listeners = new Set<(value: Value) => void>();

  constructor(public value: Value) {}

  set(value: Value): void {
    this.value = value;
    this.listeners.forEach((listener) => listener(value));
  }

  use(): Value {
    const [, show] = useState(this.value);
    useEffect(() => {
      this.listeners.add(show);
      show(this.value);
      return () => this.listeners.delete(show);
    }, []);
    return this.value;
  }
}
