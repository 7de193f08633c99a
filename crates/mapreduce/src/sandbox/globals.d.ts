// What prelude.js adds for scripts, as far as it uses or assigns it by name. Only the type checker reads this.

declare var ObjectId: new (hex: string) => { str: string };
declare var NumberLong: new (value: string | number) => object;
declare var HexData: (subtype: number, hex: string) => object;
declare var UUID: (hex: string) => object;
declare var ISODate: (text?: string) => Date;
declare var isNumber: (value: unknown) => boolean;
declare var isString: (value: unknown) => boolean;
declare var isObject: (value: unknown) => boolean;
declare var print: () => void;
declare var printjson: () => void;

// QuickJS has these two, which are no part of the language.
declare function atob(base64: string): string;
declare function btoa(binary: string): string;

interface ArrayConstructor {
  sum(values: number[]): number | null;
  avg(values: number[]): number | null;
  stdDev(values: number[]): number;
  contains(values: unknown[], wanted: unknown): boolean;
  unique(values: unknown[]): unknown[];
}
