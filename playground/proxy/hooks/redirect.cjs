// Node loads this at start-up in a program that playground has started, and in no other.
// It sends fetch() calls for Gemini to the proxy, and leaves every other request alone.
const proxy = process.env.PLAYGROUND_PROXY;
const gemini =
  /^https:\/\/(generativelanguage|([a-z0-9-]+-)?aiplatform|aiplatform\.[a-z0-9-]+\.rep)(\.mtls)?\.googleapis\.com(:443)?(?=\/)/i;
const original = globalThis.fetch;
// Under a strict emulator, no gateway may take a request past us either.
const isStrict = process.env.PLAYGROUND_EMULATOR === "strict";
const geminiRoute = new RegExp(
  "(:|%3A)(generateContent|streamGenerateContent|countTokens)$" +
    // An interaction's id starts with v1_. Another service's /v1/interactions/42 is left alone.
    "|/v1(alpha|beta)?\\d*(/projects/[^/]+/locations/[^/]+)?/interactions(/v1_[^/]+(/cancel)?)?$" +
    "|/v1beta/openai/chat/completions$",
);
const isForGemini = (url) => gemini.test(url) || (isStrict && geminiRoute.test(url.split("?")[0]));

if (proxy && original) {
  // The redirected request is plain HTTP and holds a key, so it must not go through a proxy that the program sets.
  // Touching Request makes Node create its own dispatcher, before the program can replace it.
  void Request;
  const direct = globalThis[Symbol.for("undici.globalDispatcher.2")] ?? globalThis[Symbol.for("undici.globalDispatcher.1")];

  globalThis.fetch = function fetch(input, options) {
    const isRequest = input instanceof Request;
    const asked = isRequest ? input.url : String(input);
    const url = isForGemini(asked) ? asked.replace(/^\w+:\/\/[^/?]*/, proxy) : asked;
    if (!url.startsWith(`${proxy}/`)) return original(input, options);
    return original(isRequest ? new Request(url, input) : url, { ...options, dispatcher: direct });
  };
}

// A WebSocket for Gemini is redirected whether it is Node's own or comes through node:https, as that of `ws` does.
// Under a strict emulator, so is every other request of node:https, such as those of axios and Google's own gaxios.
if (proxy) {
  const [http, https] = ["http", "https"].map((name) => require(`node:${name}`));
  const { urlToHttpOptions } = require("node:url");
  const isUrl = (value) => typeof value === "string" || value instanceof URL;

  if (globalThis.WebSocket) {
    globalThis.WebSocket = new Proxy(globalThis.WebSocket, {
      construct(target, [url, ...rest], subclass) {
        const isOurs = gemini.test(String(url).replace(/^wss/, "https"));
        const routed = isOurs ? String(url).replace(/^\w+:\/\/[^/?]*/, proxy.replace("http", "ws")) : url;
        return Reflect.construct(target, [routed, ...rest], subclass);
      },
    });
  }

  for (const method of ["request", "get"]) {
    const secure = https[method];
    https[method] = function (...given) {
      const options = {
        ...(isUrl(given[0]) ? urlToHttpOptions(new URL(given[0])) : {}),
        ...given.find((each) => typeof each === "object" && !isUrl(each)),
      };
      const url = `https://${options.hostname ?? options.host}${options.path ?? "/"}`;
      if (!(isForGemini(url) && (isStrict || options.headers?.Upgrade))) return secure.apply(this, given);
      const { protocol, hostname, port, host } = new URL(proxy);
      const request = { ...options, protocol, hostname, port, agent: false, headers: { ...options.headers, host } };
      delete request.createConnection; // `ws` gives one that speaks TLS
      return http[method](request, given.find((each) => typeof each === "function"));
    };
  }
  require("node:module").syncBuiltinESMExports();
}

// Under a strict emulator, nothing may reach Gemini, so any other client is stopped when it looks up the host.
if (proxy && isStrict) {
  const dns = require("node:dns");
  const isGemini = (host) => gemini.test(`https://${host}/`);
  const stopped = (host) =>
    new Error(
      `playground stopped a connection to ${host}, since its emulator answers in Gemini's place. ` +
        `Point this client at ${proxy}. gRPC and WebSockets are not emulated.`,
    );
  const [lookup, promisedLookup] = [dns.lookup, dns.promises.lookup];
  // A Proxy keeps what util.promisify needs to know about the original.
  dns.lookup = new Proxy(lookup, {
    apply: (_, self, given) =>
      isGemini(given[0]) ? process.nextTick(given.at(-1), stopped(given[0])) : lookup.apply(self, given),
  });
  dns.promises.lookup = (host, options) => (isGemini(host) ? Promise.reject(stopped(host)) : promisedLookup(host, options));
  require("node:module").syncBuiltinESMExports();
}
