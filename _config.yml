title: cuebook
author: The cuebook authors
copyright: "2027"
only_build_toc_files: true

# `cuebook run` executes the chapters. Jupyter Book's own cache would not notice a change in `lib`.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

html:
  favicon: book/_static/favicon.svg

bibtex_bibfiles:
  - book/references.bib

sphinx:
  extra_extensions:
    - sphinx-mathjax-offline
    - lib.book.api
    - lib.book.extension
  recursive_update: true
  config:
    include_patterns: ["book/**", "chapters/*.ipynb"]
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    # Sphinx's own ids repeat from page to page, and the PDF is one page.
    bibtex_cite_id: "cite-{key}"
    myst_heading_anchors: 3
    # A link to the chapter `robustness` is not one to the module of that name.
    myst_ref_domains: [std]
    nb_merge_streams: true
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    # The API page's signatures name types that it does not describe.
    nitpick_ignore_regex: [["py:.*", ".*"]]
    # In a docstring, single backticks mark code.
    default_role: literal
    autodoc_default_options: {members: true, member-order: bysource}
    autodoc_inherit_docstrings: false
    autodoc_preserve_defaults: true
    python_use_unqualified_type_names: true
    add_module_names: false
    toc_object_entries: false
    html_domain_indices: false
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js, downloads.js]
    # Summaries are fetched, which a page opened from a file may not do.
    html_show_search_summary: false
    html_context:
      default_mode: auto
    html_theme_options:
      # Otherwise the sidebar's button is dead and search appears twice.
      navbar_persistent: []
      # On a phone it would cover the text, and the experiment's buttons.
      back_to_top_button: false
