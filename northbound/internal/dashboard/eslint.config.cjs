// For 'make lint-web'. The type checker finds undefined names.
/** @type {import("eslint").Linter.Config[]} */
module.exports = [require("@eslint/js").configs.recommended, { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } }];
