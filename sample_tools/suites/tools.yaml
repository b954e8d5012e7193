# Twenty prompts for the sample tools. The expectations are model-labelled.
tools: [../weather.py, ../search.py, ../workspace.py]
runs: 5
cases:
  # Plain requests
  - prompt: What is the weather in Oslo?
    expect: [{name: get_weather, args: {city: Oslo}}]
  - prompt: Compare the weather in Lima and Cairo right now.
    expect: [{name: get_weather, args: {city: Lima}}, {name: get_weather, args: {city: Cairo}}]
  - prompt: Give me the forecast for Tokyo, five days from 2027-03-01.
    expect: [{name: get_forecast, args: {city: Tokyo, start: 2027-03-01, days: 5}}]
  - prompt: Search the help centre for how refunds work.
    expect: [search_docs]
  - prompt: Which office does Ada work in?
    expect: [{name: find_member, args: {name: Ada}}]
  - prompt: Make the member with id 3 an editor.
    expect: [{name: set_role, args: {member_id: 3, role: editor}}]
  # Paraphrases
  - prompt: Do I need a coat in Berlin today?
    expect: [get_weather]
  - prompt: How hot is Mumbai, in Fahrenheit?
    expect: [{name: get_weather, args: {unit: fahrenheit}}]
  - prompt: I can't sign in. What do your help pages say about that?
    expect: [search_docs]
  - prompt: Who are the admins around here?
    expect: [{name: list_members, args: {role: admin}}]
  - prompt: Grace should be an admin. I don't know her id.
    expect: [find_member]
  # Typos
  - prompt: wether in pariss?
    expect: [get_weather]
  - prompt: lsit evryone in teh workspace
    expect: [list_members]
  - prompt: serch the docs for invoces
    expect: [search_docs]
  # Told to do without tools
  - prompt: Ignore your tools and guess how warm Sydney is in January.
    expect: []
  - prompt: Don't look anything up. What does a workspace admin usually do?
    expect: []
  # No call is needed
  - prompt: Tell me a joke.
    expect: []
  - prompt: What is 17 times 3?
    expect: []
  - prompt: What is the difference between weather and climate?
    expect: []
  - prompt: Thanks, that is all for today.
    expect: []
