from explorer.ui.shell import show_page

show_page(__file__)
