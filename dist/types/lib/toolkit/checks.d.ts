export declare const LIST = "a list";
export declare const OBJECT = "an object";
export declare const FUNCTION = "a function";
export declare const STRING = "a string";
/** In the words of an error message, such as `a string`. `null` is not `an object`. */
export declare const typeOf: (value: unknown) => string;
/** Throws unless the rule `holds`. By default the rule is a type, as `typeOf` words it. */
export declare const check: (action: string, name: string, value: unknown, rule?: string, holds?: boolean) => void;
export declare const checkOneOf: (action: string, name: string, value: unknown, allowed: readonly unknown[]) => void;
export declare const checkAtLeast: (action: string, name: string, value: number, least: number) => void;
