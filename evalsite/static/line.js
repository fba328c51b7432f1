// With the ticket in the page's own address, a reload keeps the place in line.
history.replaceState(null, "", document.currentScript.dataset.address);
