import js from "@eslint/js";
import typescript from "typescript-eslint";

const markup = "/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/";

export default typescript.config(js.configs.recommended, typescript.configs.strict, {
  rules: {
    "no-restricted-syntax": [
      "error",
      { selector: `:matches(Identifier, JSXIdentifier)[name=${markup}]`, message: "Users' text must stay text." },
    ],
  },
});
